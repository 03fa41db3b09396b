local chrome = require "lutra.layouts.chrome"
local lutra = require "lutra"

---@param trace lutra.Trace
---@param options table
---@return table<string, lutra.Table>
local function all_tables(trace, options)
  local tables, window = {}, trace:window(options)
  for _, name in ipairs(trace:tables()) do
    tables[name] = trace:narrow(trace[name], name == "slices" and options or window)
  end
  return tables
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
  local rows = trace.counters
    :where("ts and value")
    :ensure("cpu", "tid", "track")
    :with "name = name .. (' ' .. (tostring(cpu or tid) or track) or '')"
  return trace:narrow(
    rows:over(
      { "process", "name" },
      { dur = "max((next(ts) or $last) - ts, 0)" },
      { last = trace:span():get "last" or 0 }
    ),
    window
  )
end

---A step that has no device is the host's, and so is among the slices already.
---@param trace lutra.Trace
---@return lutra.Table?
local function steps_of_devices(trace)
  local steps = optional(trace, "device_steps")
  local own = steps and steps:where "device and ts and dur >= 0"
  return own and #own > 0 and own or nil
end

---@param file file*
---@param trace lutra.Trace
---@param options table
local function to_chrome(file, trace, options)
  local window = trace:window(options)
  local sched, tasks = optional(trace, "sched"), optional(trace, "task_spans")
  local collectives = trace:has "device_steps" and optional(trace, "collectives")
  local steps = steps_of_devices(trace)
  if not (sched or steps or optional(trace, "counters") or #trace.marks:where "ts" > 0) then
    trace:need "slices"
  end
  chrome.write(file, {
    format = trace.format,
    adds_up_own = trace:measure "slices" ~= "dur" and trace.slices:has "own",
    slices = trace:narrow(trace.slices, options):where "ts and dur >= 0",
    marks = trace:narrow(trace.marks, window):where "ts",
    counters = counters_in(trace, window),
    sched = sched and trace:narrow(sched, window):where "tid ~= 0",
    task_runs = tasks and trace:narrow(tasks, window):where "state == 'running'",
    steps = steps and trace:narrow(steps, window) or nil,
    collectives = collectives and trace:narrow(collectives:where "ts and dur", window) or nil,
    threads = optional(trace, "threads"),
  })
end

---@alias lutra.Exporter fun(trace: lutra.Trace, options: table)

---@param write fun(file: file*, trace: lutra.Trace, options: table)
---@return lutra.Exporter
local function as_file(write)
  return function(trace, options)
    lutra.save(options.output, function(file)
      write(file, trace, options)
    end)
  end
end

---They could be taken for this trace's tables.
---@param folder string
---@param ending string
---@param written table<string, true> # by the names of the files
local function warn_of_others(folder, ending, written)
  local others = {}
  for _, path in ipairs(lutra.files(folder, 1)) do
    local name = path:match "[^/]*$"
    if name:match "[^.]*$" == ending and not written[name] then
      others[#others + 1] = name
    end
  end
  if #others > 0 then
    lutra.warn(
      ("%s also holds files that are not from this export: %s"):format(
        folder,
        table.concat(others, ", ")
      )
    )
  end
end

---@param kind lutra.OutputKind
---@return lutra.Exporter # of a file for each table
local function as_folder(kind)
  return function(trace, options)
    if options.output == "-" then
      lutra.fail(("--as %s writes a folder, so -o must name one"):format(kind.name), 2)
    end
    local written = {}
    lutra.save_all(options.output, function(save)
      for name, rows in pairs(all_tables(trace, options)) do
        if #rows:columns() > 0 then
          written[name .. "." .. kind.name] = true
          save(name .. "." .. kind.name, function(file)
            rows:write(file, kind.name)
          end)
        end
      end
    end)
    warn_of_others(options.output, kind.name, written)
  end
end

-- A timeline for viewers, and each kind of output that holds several tables.
---@type table<string, lutra.Exporter>
local WRITERS = { chrome = as_file(to_chrome) }
local NAMES, BY_ENDING = { "chrome" }, {}
for _, kind in ipairs(lutra.outputs()) do
  if kind.write_tables then
    WRITERS[kind.name] = as_file(function(file, trace, options)
      kind.write_tables(file, all_tables(trace, options))
    end)
  elseif kind.is_folder then
    WRITERS[kind.name] = as_folder(kind)
  end
  NAMES[#NAMES + 1] = WRITERS[kind.name] and kind.name
  for _, ending in ipairs(WRITERS[kind.name] and kind.endings or {}) do
    BY_ENDING[ending] = kind.name
  end
end

---@param options table
---@return lutra.Exporter
local function exporter_for(options)
  local ending = options.output:match "%.[%w-]+$"
  if not options.as and (ending == ".pftrace" or ending == ".perfetto-trace") then
    lutra.fail(
      "lutra writes Chrome's JSON, which Perfetto's viewer opens; name the output FILE.json",
      2
    )
  end
  return WRITERS[options.as or BY_ENDING[ending] or "chrome"]
end

return lutra.command {
  summary = "Write a trace for Perfetto and other viewers, or its tables as SQLite or Parquet",
  group = "convert",
  description = "A window makes a huge trace small enough for a viewer: --from +1s --for 200ms. "
    .. "--where chooses slices.",
  own_output = true,
  common = { "from", "to", "where" },
  options = {
    {
      "--as",
      choices = NAMES,
      help = "the kind of file (default: sqlite for FILE.db, parquet for FOLDER.parquet, or else chrome)",
    },
    {
      "-o --output",
      value = "FILE",
      required = true,
      help = "the file to write, or - for standard output; for parquet, a folder",
    },
  },
  run = function(trace, options)
    exporter_for(options)(trace, options)
  end,
}
