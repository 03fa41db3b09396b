-- Writes the parts of hiprofiler's .htrace.
local message = require("spec.support.wire").message

local htrace = {}

-- As `wire.message`, but zeros are left out, as the recorder does.
function htrace.fields(...)
  local values = { ... }
  for index = 2, #values, 2 do
    values[index] = values[index] ~= 0 and values[index]
  end
  return message(table.unpack(values))
end

local fields = htrace.fields

-- `header` may have a `kind`, a false `length`, and the clocks `boot`, `real` and `mono`.
function htrace.section(body, header)
  header = header or {}
  local start = ("<c8i8I4c36I4"):pack(
    "OHOSPROF",
    header.length or 1024 + #body,
    0x10000,
    "",
    header.kind or 0
  )
  local clocks = ("<i8i8i8i8"):pack(header.boot or 0, header.real or 0, 0, header.mono or 0)
  return ("c1024"):pack(start .. clocks) .. body
end

-- Its time is on the real-time clock.
function htrace.message(plugin, data, time)
  time = time or 0
  return ("<s4"):pack(fields(1, plugin, 3, data, 5, time // 1000000000, 6, time % 1000000000))
end

function htrace.kernel(...)
  return htrace.message("ftrace-plugin", table.concat { ... })
end

-- A kernel's event, for a bundle. The thread is a list of its tid, its pid and its name.
function htrace.event(ts, thread, number, ...)
  local tid, pid, name = table.unpack(thread)
  return message(
    2,
    fields(1, ts, 2, pid or 0, 3, name or false, 50, fields(4, tid), number, fields(...))
  )
end

function htrace.bundle(cpu, ...)
  return message(2, fields(1, cpu) .. table.concat { ... })
end

-- The statistics at the start (0) or the end (1), with each CPU's overrun.
function htrace.statistics(phase, clock, overruns)
  local cpus = {}
  for index, overrun in ipairs(overruns) do
    cpus[index] = message(2, fields(1, index - 1, 3, overrun))
  end
  return message(1, fields(1, phase) .. table.concat(cpus) .. message(3, clock))
end

-- A marker of the ffrt-profiler, in process 10.
function htrace.marker(ts, tid, letter, label, number)
  local marker = fields(1, 1, 2, letter, 3, label or false, 4, number or 0)
  return message(1, fields(1, ts // 1000000000, 2, ts % 1000000000, 4, 10, 5, tid, 8, marker))
end

-- A file with every plugin that lutra reads. The boot clock is at 1 s when the real-time clock is at 100 s.
function htrace.of_all_plugins()
  local T, alpha, idle = 1000000000, { 10, 10, "alpha" }, { 0 }
  local process = message(1, fields(1, 10, 2, "com.example.app", 3, 8, 4, 4, 11, -900))
  local messages = {
    htrace.kernel(htrace.statistics(0, "boot", { 0 })),
    htrace.message("ffrt-profiler_config", fields(7, 1)),
    htrace.message("process-plugin", message(1, fields(1, 1, 2, "init")), 100 * T + 50),
    htrace.kernel(
      htrace.bundle(
        0,
        htrace.event(T + 100, idle, 2417, 1, "swapper", 5, "alpha", 6, 10),
        htrace.event(T + 900, alpha, 2417, 1, "alpha", 2, 10, 4, 1, 5, "swapper")
      )
    ),
    htrace.message(
      "ffrt-profiler",
      htrace.marker(T + 200, 10, "B", "FFRTload\0|3@")
        .. htrace.marker(T + 300, 10, "F", "F", 3)
        .. htrace.marker(T + 400, 10, "E")
    ),
    htrace.message("memory-plugin", process .. message(2, fields(1, 2, 2, 7)), 100 * T + 500),
    htrace.message("hilog-plugin", "", 100 * T),
    htrace.kernel(htrace.statistics(1, "boot", { 0 })),
  }
  return htrace.section(table.concat(messages), { boot = T, real = 100 * T })
end

return htrace
