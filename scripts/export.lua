local chrome = require "lutra.layouts.chrome"
local lutra = require "lutra"

---@param file file*
---@param trace lutra.Trace
---@param options table
local function to_sqlite(file, trace, options)
  local tables, window = {}, trace:window(options)
  for _, name in ipairs(trace:tables()) do
    tables[name] = trace:narrow(trace[name], name == "slices" and options or window)
  end
  lutra.write_sqlite(file, tables)
end

---@param trace lutra.Trace
---@param name string
---@return lutra.Table?
local function optional(trace, name)
  return trace:has(name) and #trace[name] > 0 and trace[name] or nil
end

---A counter keeps its value until the next, so the one before the window starts it.
---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table
local function counters_in(trace, window)
  local rows =
    trace.counters:where("ts and value"):having("cpu"):with "name = name .. (' ' .. cpu or '')"
  return trace:narrow(
    rows:over(
      { "process", "name" },
      { dur = "max((next(ts) or $last) - ts, 0)" },
      { last = trace:span():get "last" or 0 }
    ),
    window
  )
end

---@param file file*
---@param trace lutra.Trace
---@param options table
local function to_chrome(file, trace, options)
  local window = trace:window(options)
  local sched, tasks = optional(trace, "sched"), optional(trace, "task_spans")
  if not (sched or optional(trace, "counters") or #trace.marks:where "ts" > 0) then
    trace:need "slices"
  end
  chrome.write(file, {
    format = trace.format,
    slices = trace:narrow(trace.slices, options):where "ts and dur >= 0",
    marks = trace:narrow(trace.marks, window):where "ts",
    counters = counters_in(trace, window),
    sched = sched and trace:narrow(sched, window):where "tid ~= 0",
    task_runs = tasks and trace:narrow(tasks, window):where "state == 'running'",
    threads = optional(trace, "threads"),
  })
end

local WRITERS = { chrome = to_chrome, sqlite = to_sqlite }

---`--to` names the kind of file, and given once more, the window's end.
---@param options table
---@return function writer
local function take_kind(options)
  local given = options.to
  local kind = (options.output:find "%.db$" or options.output:find "%.sqlite3?$") and "sqlite"
    or "chrome"
  options.to = nil
  for _, value in ipairs(given) do
    if WRITERS[value] then
      kind = value
    elseif tostring(value):find "^%a" then
      lutra.fail(("--to must be chrome, sqlite or a time, not '%s'"):format(value), 2)
    else
      options.to = value
    end
  end
  return WRITERS[kind]
end

return lutra.command {
  summary = "Write a trace for Perfetto and other viewers, or as an SQLite database",
  description = "A window makes a huge trace small enough for a viewer: --to chrome --from +1s --to +2s. "
    .. "--where chooses slices.",
  own_output = true,
  common = { "from", "where" },
  options = {
    {
      "--to",
      many = true,
      value = "KIND|TIME",
      help = "chrome or sqlite (default: sqlite for FILE.db); and given again, the window's end",
    },
    {
      "-o --output",
      value = "FILE",
      required = true,
      help = "the file to write, or - for standard output",
    },
  },
  run = function(trace, options)
    local write = take_kind(options)
    lutra.save(options.output, function(file)
      write(file, trace, options)
    end)
  end,
}
