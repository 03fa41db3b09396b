local layout = require "lutra.layouts.ascend"
local lutra = require "lutra"

---@class lutra.AscendOptions: lutra.Options
---@field task integer

local LONGEST = 5

---@param trace lutra.Trace
---@param device integer
---@param task integer
local function warn_of_no_run(trace, device, task)
  local runs = trace.run_ticks:where("device == $device", { device = device })
  local longest = runs
    :group({ "stream", "task" }, { ticks = "max(ticks)" })
    :sort("-ticks")
    :head(LONGEST)
  local listed =
    longest:value "concat(task .. ' on stream ' .. stream .. ' (' .. ticks .. ' ticks)', ', ')"
  local advice = "no task has one"
  if listed then
    advice = "choose one with --task. The longest are " .. listed
  end
  lutra.warn(
    ("%s: task %d has no complete run on device %d; %s"):format(trace.name, task, device, advice)
  )
end

return lutra.command {
  summary = "Write an Ascend job's records as tables, and print the ticks of one task",
  group = "convert",
  input = { name = "JOB_DIR", help = "the job's folder" },
  needs = { "files", "run_ticks", may_be_empty = true },
  own_output = true,
  options = {
    {
      "-o --output",
      value = "FILE",
      default = "output_format_data_hwts.txt",
      help = "the file to write",
    },
    {
      "--task",
      type = "int",
      value = "ID",
      default = 60000,
      help = "print the ticks of this task's first complete run",
    },
  },
  ---@param options lutra.AscendOptions
  run = function(trace, options)
    local logs = trace.files:where "not (kind in {'tasks', 'graph', 'hashes', 'unread'})"
    local devices = trace:need(logs, "files of records, only names"):group("device"):values "device"
    lutra.save(options.output, function(file)
      layout(file, trace, devices)
    end)
    local runs = trace.run_ticks:where("task == $task", options):sort "syscnt"
    for _, device in ipairs(devices) do
      local ticks = runs:value("first(if device == $device then ticks end)", { device = device })
      if ticks and #devices > 1 then
        print(("device %d: %d"):format(device, ticks))
      elseif ticks then
        print(ticks)
      else
        warn_of_no_run(trace, device, options.task)
      end
    end
  end,
}
