local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local install = require "lutra.cli.own"
local search = require "lutra.trace.search"

local COMMAND = [[
-- Run it with: lutra NAME TRACE --over 5ms
local lutra = require "lutra"

return lutra.command {
  summary = "Slices over a threshold, by name",
  options = {
    { "--over", type = "duration", default = "1ms", help = "shortest slice to count" },
  },
  -- `lutra table TRACE` lists the tables, and `lutra repl TRACE` is the place to try things.
  run = function(trace, options)
    return trace.slices
      :where("dur > $over", options)
      :group("name", { "count = count()", "total = sum(dur)", "p99 = p99(dur)" })
      :sort "-total"
  end,
}
]]

local FORMAT = [[
-- As it stands, this reads lines such as the samples. Change the rule to fit your own, and try:
--   lutra summary LOG
--   lutra explain LOG --input-format NAME     (why a line does not match)
local lutra = require "lutra"

local line = lutra.rule {
  { "comment", "#{_:rest}", ignore = true },
  {
    "event",
    "{ts:seconds} worker={track:int} {phase:word} {name:rest}",
    samples = { "1.000 worker=1 begin load page", "1.250 worker=1 end load page" },
  },
}

return lutra.format {
  summary = "My NAME log",
  detect = line,
  tables = {
    events = function(trace)
      return trace.source:match(line)
    end,
    slices = function(trace)
      return trace.events:spans { by = "track", open = "phase == 'begin'", close = "phase == 'end'" }
    end,
  },
}
]]

return commands.define {
  summary = "Start a command or a format of your own",
  description = "Writes a working file into your folder, and prints its path.",
  input = false,
  own_output = true,
  options = {
    { "kind", choices = { "command", "format" }, required = true, help = "what to start" },
    { "name", help = "letters, digits, - and _" },
  },
  run = function(_, options)
    local name, is_command = options.name, options.kind == "command"
    local kind = is_command and "scripts" or "formats"
    if not name then
      errors.fail(("give its name: lutra new %s NAME"):format(options.kind), 2)
    elseif not name:find "^%w[%w_-]*$" or name == "help" then
      errors.fail(("'%s' cannot be a name; use letters, digits, - and _"):format(name), 2)
    elseif search.find_bundled(kind, name) or is_command and commands.BUILT_IN[name] then
      local hint = commands.BUILT_IN[name] and ""
        or (", or edit that one: lutra copy %s/%s"):format(kind, name)
      errors.fail(("lutra has a %s '%s'; choose another name%s"):format(options.kind, name, hint))
    elseif search.find(kind, name) then
      errors.fail(
        ("%s exists already; edit it, or remove it first"):format(search.find(kind, name))
      )
    end
    local text = (is_command and COMMAND or FORMAT):gsub("NAME", name)
    install { { path = ("%s/%s.lua"):format(kind, name), text = text } }
  end,
}
