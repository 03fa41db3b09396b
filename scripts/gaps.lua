local devices = require "lutra.analyses.devices"
local gaps = require "lutra.analyses.gaps"
local lutra = require "lutra"

---@class lutra.GapsOptions: lutra.Options
---@field longest boolean
---@field launches boolean
---@field states boolean

local SHOWN = 10

local LEGEND = ([[
host_wait: the next work was launched only after the gap had begun.
kernel_wait: it was already launched, and the gap is under %g us. other: any longer wait.
]]):format(gaps.BETWEEN_KERNELS / 1000)

---@param file file*
---@param trace lutra.Trace
---@param causes lutra.Table
---@param options lutra.GapsOptions
local function write_all(file, trace, causes, options)
  file:write "Idle time by cause\n"
  causes:write(file)
  file:write(LEGEND)
  if gaps.have_states(trace) then
    file:write "\nThe waits for the host, by what the launching thread was doing\n"
    local states = gaps.by_state(trace, options)
    -- `drop` gives a table without notes, so they are put back.
    trace
      :with_recorded_ids(states)
      :drop("other_tid")
      :with_note(states:notes())
      :top(options.top or SHOWN)
      :write(file)
  end
  file:write("\nThe longest gaps, and what the host was doing\n")
  local longest = gaps.longest(
    trace,
    { from = options.from, to = options.to, where = options.where, top = options.top }
  )
  -- The notes that both tables have were already written under the causes.
  trace:with_recorded_ids(longest):without_notes(causes:notes()):write(file)
  local delays = gaps.launch_delays(trace, options)
  if #delays:where "count > 0" > 0 then
    file:write "\nThe delay from the end of a launch to the start of its work\n"
    delays:write(file)
  end
end

return lutra.command {
  summary = "Why an accelerator was idle, and how long its work waited after its launch",
  group = "waits",
  description = "Text output shows the idle time by cause, the longest gaps and the launch delays. "
    .. "Other formats give the first, unless --longest, --states or --launches asks for another. "
    .. "--where filters gaps by the work that ends them.",
  needs = devices.NEEDS,
  common = { "from", "to", "where", "sort" },
  -- stylua: ignore
  answer_columns = {
    "cause", "idle", "share", "count", "total", "min", "p50", "p99", "max", "unlaunched", "on_streams",
    "host_share", "host", "next_work", "tid", "thread", "state", "reason", "running", "runnable", "sleeping",
    "blocked", "off_cpu", "not_traced", "within",
  },
  options = {
    {
      "--by",
      choices = { "cause", "host", "step" },
      default = "cause",
      help = "split the idle time by its cause, and also by the host's slice or the step",
    },
    { "--longest", type = "flag", help = "list the longest gaps, with what the host was doing" },
    {
      "--states",
      type = "flag",
      help = "split the waits for the host by the launching thread's states",
    },
    { "--launches", type = "flag", help = "show the delay from launch to start" },
    {
      "--top",
      type = "limit",
      value = "N",
      help = "rows to show; 0 for all (default: 10 of the longest gaps, 20 with --by host, otherwise all)",
    },
  },
  ---@param options lutra.GapsOptions
  run = function(trace, options)
    local is_split, asked = options.by ~= "cause", 0
    for _, is_asked in ipairs { is_split, options.longest, options.states, options.launches } do
      if is_asked then
        asked = asked + 1
      end
    end
    if asked > 1 then
      lutra.fail("give only one of --by, --longest, --states and --launches", 2)
    elseif is_split then
      if options.by == "host" then
        options.top = options.top or 20
      end
      return gaps.split(trace, options):listed(options)
    elseif options.states then
      return gaps.by_state(trace, options):listed(options)
    elseif options.longest then
      return gaps.longest(trace, options):arranged(options)
    elseif options.launches then
      trace:need(trace.device_work:where "delay", "launches", "record the host's calls too")
      return gaps.launch_delays(trace, options):listed(options)
    end
    local causes = gaps.by_cause(trace, options)
    return causes:listed(options),
      function(file)
        -- `arranged` is `listed` without --top. In text, --top limits the other tables, and every cause is shown.
        write_all(file, trace, causes:arranged(options), options)
      end
  end,
}
