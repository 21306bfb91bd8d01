-- Writes results into scratch buffers. Text goes through the buffer API alone, never through a command.
local M = {}

local namespace = vim.api.nvim_create_namespace('dsh-search')
local SNIPPET_LEAD = 24 -- The most bytes kept ahead of a snippet's first match.

vim.cmd([[
  highlight default link DshSearchMatch Search
  highlight default link DshSearchTitle Title
  highlight default link DshSearchKind Type
  highlight default link DshSearchDetail Comment
]])

function M.scratch_buffer()
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].modeline = false
  vim.bo[buffer].bufhidden = 'wipe'
  return buffer
end

--- Replaces the buffer's text. Each line is a list of `{ text, highlight group }`.
function M.write(buffer, lines)
  local texts, marks = {}, {}
  for row, pieces in ipairs(lines) do
    texts[row] = ''
    for _, piece in ipairs(pieces) do
      local start = #texts[row]
      texts[row] = texts[row] .. piece[1]:gsub('[%z\1-\8\10-\31]', ' ')
      if piece[2] then
        table.insert(marks, { row - 1, start, { end_col = #texts[row], hl_group = piece[2] } })
      end
    end
  end
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, texts)
  vim.bo[buffer].modifiable = false
  for _, mark in ipairs(marks) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, unpack(mark))
  end
end

function M.status(buffer, text)
  local options = { id = 1, virt_text = { { text .. ' ', 'DshSearchDetail' } }, virt_text_pos = 'right_align' }
  vim.api.nvim_buf_set_extmark(buffer, namespace, 0, 0, options)
end

--- Splits text into lines of pieces, from the byte offset `position` on.
local function marked(text, highlights, position)
  local lines = { {} }
  local function add_until(stop, group)
    for number, part in ipairs(vim.split(text:sub(position + 1, stop), '\n', { plain = true })) do
      if number > 1 then
        table.insert(lines, {})
      end
      table.insert(lines[#lines], { part, group })
    end
    position = stop
  end
  for _, highlight in ipairs(highlights) do
    add_until(highlight.start)
    add_until(highlight['end'], 'DshSearchMatch')
  end
  add_until(#text)
  return lines
end

local function string_or(value, default)
  return type(value) == 'string' and value or default
end

local function heading(session)
  local folder = string_or(session.cwd, ''):match('[^/\\]*$')
  local detail = ('  %s  %s'):format(folder, os.date('%Y-%m-%d', session.updatedAt / 1000))
  return { { string_or(session.title, 'Untitled'), 'DshSearchTitle' }, { detail, 'DshSearchDetail' } }
end

local function snippet(hit)
  local start = math.max(0, (hit.highlights[1] or { start = 0 }).start - SNIPPET_LEAD)
  start = start > 0 and start + vim.str_utf_start(hit.snippet, start + 1) or 0
  return vim.list_extend({ { start > 0 and '  …' or '  ' } }, marked(hit.snippet, hit.highlights, start)[1])
end

--- Returns the lines of the list: two a session if there is a query, else one.
function M.rows(rows)
  local lines = {}
  for _, row in ipairs(rows) do
    table.insert(lines, heading(row.session))
    if row.bestMatch then
      table.insert(lines, snippet(row.bestMatch))
    end
  end
  return lines
end

--- Returns the lines of a conversation, and the number of the line to show for the event at `seq`.
function M.conversation(result, seq)
  local lines, target = { heading(result.session), { { result.session.id, 'DshSearchDetail' } } }, 1
  for _, event in ipairs(result.items) do
    local label = event.kind .. (event.tool and ' ' .. event.tool or '')
    local time = os.date('  %Y-%m-%d %H:%M', event.time / 1000)
    vim.list_extend(lines, { {}, { { label, 'DshSearchKind' }, { time, 'DshSearchDetail' } } })
    if event.seq == seq then
      local before_match = event.text:sub(1, (event.highlights[1] or { start = 0 }).start)
      target = #lines + 1 + select(2, before_match:gsub('\n', ''))
    end
    vim.list_extend(lines, marked(event.text .. (event.truncated and ' …' or ''), event.highlights, 0))
  end
  return lines, target
end

return M
