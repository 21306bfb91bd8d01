-- The picker: a prompt, a list and a preview, in floating windows.
local render = require('dsh-search.render')
local server = require('dsh-search.server')

local api = vim.api
local PAGE, MAX_LIMIT = 40, 100
local function nothing() end

local Picker = {}
Picker.__index = Picker

local function geometry()
  local width, height = math.max(20, vim.o.columns - 8), math.max(8, vim.o.lines - 6)
  local function box(row, col, columns, lines)
    return { relative = 'editor', row = row, col = col, width = columns, height = lines }
  end
  if width < 110 then
    local upper = math.floor((height - 5) / 2)
    local preview = box(upper + 6, 3, width, height - upper - 5)
    return { prompt = box(1, 3, width, 1), list = box(4, 3, width, upper), preview = preview }
  end
  local half = math.floor(width / 2) - 1
  return {
    prompt = box(1, 3, width, 1),
    list = box(4, 3, half, height - 3),
    preview = box(4, half + 5, width - half - 2, height - 3),
  }
end

local function show_conversation(window, result, seq)
  local lines, target = render.conversation(result, seq)
  render.write(api.nvim_win_get_buf(window), lines)
  api.nvim_win_set_cursor(window, { target, 0 })
  api.nvim_win_call(window, function()
    vim.cmd('normal! zz')
  end)
end

--- Fetches pages until there are `count` rows, going on from `found`, or else from the start.
function Picker:load(count, found)
  found = found or { rows = {} }
  local is_search = self.query:find('%S') ~= nil
  local params = { limit = math.min(count - #found.rows, MAX_LIMIT), cursor = found.cursor, wait = false }
  if is_search then
    params.query, params.prefix = self.query, true
  end
  self.cancel_load()
  self.is_loading = true
  self.cancel_load = server.request(is_search and 'session/search' or 'session/list', params, function(err, page)
    self.is_loading = false
    if err and err.code == server.STALE_CURSOR then
      return self:load(count)
    elseif err then
      self:show({ rows = {} }, 'failed')
      return render.write(self.buffers.preview, { { { err.message, 'ErrorMsg' } } })
    end
    local rows = vim.list_slice(found.rows)
    for _, item in ipairs(page.items) do
      table.insert(rows, is_search and item or { session = item })
    end
    found = { rows = rows, cursor = page.nextCursor, query = params.query, match = page.match }
    if found.cursor and #rows < count then
      return self:load(count, found)
    end
    self:show(found, table.concat({
      #rows .. (found.cursor and '+' or '') .. (#rows == 1 and ' session' or ' sessions'),
      page.match == 'any' and #rows > 0 and ', loose matches' or '',
      page.complete and '' or ', still indexing',
      page.unreadable > 0 and (', %d unreadable'):format(page.unreadable) or '',
    }))
  end)
end

function Picker:show(found, status)
  self.found = found
  render.status(self.buffers.prompt, status)
  render.write(self.buffers.list, render.rows(found.rows))
  local selected = 1
  for number, row in ipairs(found.rows) do
    selected = row.session.id == self.chosen_id and number or selected
  end
  self:select(selected)
end

--- Reads `reach` messages on each side of the selected hit.
function Picker:read(reach, callback)
  local row, query = self.found.rows[self.selected], self.found.query
  local seq = row.bestMatch and row.bestMatch.seq
  local params = { sessionId = row.session.id, seq = seq or 0, before = reach, after = reach }
  params.query, params.match, params.prefix = query, self.found.match, query and true
  return server.request('session/read', params, function(err, result)
    callback(err, result, seq)
  end)
end

function Picker:select(number)
  self.selected = number
  self.cancel_preview()
  if #self.found.rows == 0 then
    return render.write(self.buffers.preview, {})
  end
  local line = self.found.query and 2 * number - 1 or number
  api.nvim_win_set_cursor(self.windows.list, { line, 0 })
  self.cancel_preview = self:read(10, function(err, result, seq)
    if err then
      return render.write(self.buffers.preview, { { { err.message, 'ErrorMsg' } } })
    end
    show_conversation(self.windows.preview, result, seq)
  end)
end

function Picker:move(step)
  local rows, number = self.found.rows, self.selected + step
  if rows[number] then
    self.chosen_id = rows[number].session.id
    self:select(number)
  end
  if self.found.cursor and number > #rows - 5 and not self.is_loading then
    self:load(#rows + PAGE, self.found)
  end
end

function Picker:search()
  local query = table.concat(api.nvim_buf_get_lines(self.buffers.prompt, 0, -1, false), ' ')
  if query ~= self.query then
    self.query, self.chosen_id = query, nil
    self:load(PAGE)
  end
end

--- Indexing announces many changes, and each must not cancel the search that the last one began.
function Picker:catch_up()
  if self.is_outdated and not self.is_loading then
    self.is_outdated = false
    self:load(math.max(PAGE, #self.found.rows))
  end
end

function Picker:accept()
  if #self.found.rows == 0 then
    return
  end
  self:close()
  self:read(50, function(err, result, seq)
    if err then
      return vim.notify('dsh-search: ' .. err.message, vim.log.levels.ERROR)
    end
    vim.cmd('tab sbuffer ' .. render.scratch_buffer())
    vim.wo.linebreak = true
    vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = true })
    show_conversation(api.nvim_get_current_win(), result, seq)
  end)
end

function Picker:close()
  api.nvim_del_augroup_by_id(self.group)
  vim.fn.timer_stop(self.timer)
  server.on_index_changed = nothing
  self.cancel_load()
  self.cancel_preview()
  vim.cmd('stopinsert')
  for _, window in pairs(self.windows) do
    pcall(api.nvim_win_close, window, true) -- The user may have closed it already.
  end
end

function Picker:listen()
  local function call(method, argument)
    return function()
      method(self, argument)
    end
  end
  local function scroll(_, keys)
    api.nvim_win_call(self.windows.preview, function()
      vim.cmd('normal! ' .. keys)
    end)
  end
  for key, action in pairs({
    ['<Down>'] = call(self.move, 1),
    ['<C-n>'] = call(self.move, 1),
    ['<Up>'] = call(self.move, -1),
    ['<C-p>'] = call(self.move, -1),
    ['<PageDown>'] = call(scroll, '\4'),
    ['<PageUp>'] = call(scroll, '\21'),
    ['<CR>'] = call(self.accept),
    ['<Esc>'] = call(self.close),
    ['<C-c>'] = call(self.close),
  }) do
    vim.keymap.set({ 'i', 'n' }, key, action, { buffer = self.buffers.prompt })
  end

  self.group = api.nvim_create_augroup('dsh-search', {})
  local function on(events, callback)
    api.nvim_create_autocmd(events, { group = self.group, buffer = self.buffers.prompt, callback = callback })
  end
  on({ 'TextChanged', 'TextChangedI', 'TextChangedP' }, call(self.search))
  on('BufLeave', call(self.close))
  on('VimResized', function()
    for name, box in pairs(geometry()) do
      api.nvim_win_set_config(self.windows[name], box)
    end
  end)
  self.timer = vim.fn.timer_start(500, call(self.catch_up), { ['repeat'] = -1 })
  server.on_index_changed = function()
    self.is_outdated = true
  end
end

local M = {}

--- Opens the picker, on `query` if one is given.
function M.open(query)
  if not server.ensure_started() then
    return
  end
  local self = setmetatable({ buffers = {}, windows = {}, found = { rows = {} }, selected = 1 }, Picker)
  self.cancel_load, self.cancel_preview = nothing, nothing
  for name, box in pairs(geometry()) do
    local style = { style = 'minimal', border = 'rounded', focusable = name == 'prompt' }
    self.buffers[name] = render.scratch_buffer()
    self.windows[name] = api.nvim_open_win(self.buffers[name], false, vim.tbl_extend('error', box, style))
    api.nvim_win_call(self.windows[name], function()
      vim.cmd('setlocal winhighlight=NormalFloat:Normal,FloatBorder:Comment,CursorLine:Visual')
      vim.cmd(name == 'preview' and 'setlocal wrap linebreak' or 'setlocal nowrap')
      vim.cmd(name == 'list' and 'setlocal cursorline scrolloff=3' or '')
    end)
  end
  api.nvim_set_current_win(self.windows.prompt)
  api.nvim_buf_set_lines(self.buffers.prompt, 0, -1, false, { ((query or ''):gsub('\n', ' ')) })
  self:listen()
  self:search()
  vim.cmd('startinsert!')
end

return M
