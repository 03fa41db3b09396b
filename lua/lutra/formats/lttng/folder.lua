-- A trace that is a folder of CTF, as the tables that its text would give.
local fields = require "lutra.formats.ctf.fields"
local lutra = require "lutra"

local folder = {
  session = require("lutra.formats.ctf.session").open,
  walked = require "lutra.formats.ctf.events",
  losses = require "lutra.formats.ctf.losses",
  used_classes = fields.used_classes,
  payload_steps = fields.payload_steps,
}

---@param trace lutra.Trace
---@return lutra.Table # in order of time: ts, name, cpu, host, process, thread, payload
function folder.events(trace)
  local _ = trace._losses -- their warnings go with every table
  return trace._walked.events:drop("class", "stretch"):defer("payload", function(rows)
    return fields.payloads(trace, rows)
  end)
end

local LINE = lutra.template "{time}{host}{name}: {cpu}{contexts}{payload}\n"
local TIME = lutra.template "[{ts|s.9}] "

---@param trace lutra.Trace
---@return lutra.Source # the events as babeltrace2 --clock-seconds --no-delta prints them, with only the ids of their contexts
function folder.as_text(trace)
  local events = trace._events
  local lines = events:beside(TIME:each(events, "time")):with {
    "time = ts and time",
    "host = host .. ' '",
    "cpu = '{ cpu_id = ' .. cpu .. ' }, '",
    "ids = process and thread and 'vpid = ' .. process .. ', vtid = ' .. thread or 'vpid = ' .. process or 'vtid = ' .. thread",
    "contexts = '{ ' .. ids .. ' }, '",
  }
  return lutra.source_of(LINE:render(lines), trace.name)
end

return folder
