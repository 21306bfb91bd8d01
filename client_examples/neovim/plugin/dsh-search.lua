vim.api.nvim_create_user_command('DshSearch', function(command)
  require('dsh-search').open(command.args)
end, { nargs = '*', desc = 'Search dsh conversations as you type' })
