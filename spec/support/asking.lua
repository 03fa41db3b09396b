-- Asks about the sample slow_frame.ftrace, or about a short trace that a spec writes. Times are microseconds from 500 s.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local asking = { PATH = host.sample "slow_frame.ftrace" }

function asking.in_us(rows, ...)
  for _, column in ipairs(rows:columns()) do
    local origin = column.unit == "instant" and " - 500s" or ""
    if column.unit == "duration" or column.unit == "instant" then
      rows = rows:with { [column.name] = ("number(%s%s) // 1000"):format(column.name, origin) }
    end
  end
  return data.rows(rows, ...)
end

function asking.answer(command, options, ...)
  return asking.in_us(lutra.open(asking.PATH):run(command, options), ...)
end

-- Each line is "MICROSECONDS CPU TID EVENT".
function asking.trace_of(lines)
  local text = lines:gsub("(%d+) (%d) (%d+) ([^\n]*)", function(us, cpu, tid, event)
    local from, state, to = event:match "^switch (%d+) (%S+) (%d+)"
    local form =
      "sched_switch: prev_comm=t%s prev_pid=%s prev_prio=1 prev_state=%s ==> next_comm=t%s next_pid=%s next_prio=1"
    event = from and form:format(from, from, state, to, to)
      or event:gsub("^[BEF]|", "tracing_mark_write: %0")
    return ("t%s-%s (1) [00%s] .... 500.%06d: %s"):format(tid, tid, cpu, us, event)
  end)
  return lutra.open(host.file(text))
end

return asking
