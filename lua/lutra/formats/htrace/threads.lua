-- What an .htrace says of threads. Each of the kernel's events names its thread and process, if the recorder knew them.
local bundles_of = require "lutra.formats.htrace.bundles"
local lutra = require "lutra"
local messages = require "lutra.formats.htrace.messages"
local profiler = require "lutra.formats.htrace.ffrt"

local threads = {}

local COMM = lutra.protobuf { { "name", "bytes", 3 } }
local LISTED = lutra.protobuf { { "tid", "int", "8.1" }, { "name", "bytes", "8.2" } }

---Each thread that wrote events, once for each process that they name: ts, tid, pid, name.
---@type fun(trace: lutra.Trace): lutra.Table
threads.writers = lutra.cached(function(trace)
  local events = bundles_of(trace).events
  local lasts = events:group({ "tid", "pid" }, "at = last(row())")
  local profiled = profiler
    .records(trace)
    :group({ "tid", "pid" }, { "ts = last(ts)", "name = last(thread_name)" })
  return events
    :pick(lasts, "at")
    :select("ts", "tid", "pid")
    :match("raw", COMM)
    :drop("raw", "damaged")
    :concat(profiled)
    :sort "ts"
end)

---tid, pid, name and `ts`, as `kernel:threads` takes them.
---@type fun(trace: lutra.Trace): lutra.Table
threads.listed = lutra.cached(function(trace)
  local named = messages.of(trace, "kernel"):select("data"):explode("data", LISTED)
  return threads
    .writers(trace)
    :concat(named:select("tid", "name"):drop "raw")
    :where("tid > 0")
    :select(
      "ts",
      "tid",
      "pid = if pid > 0 then pid end",
      "name = if name ~= '' and name ~= '<...>' then name end"
    )
end)

return threads
