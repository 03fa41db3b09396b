local hot = require "lutra.analyses.hot"
local layout = require "lutra.layouts.top"
local lutra = require "lutra"

---@class lutra.TopOptions: lutra.HotOptions
---@field longest? boolean

-- Single slices have no such figures, and go by their durations.
local OF_GROUPS =
  { total = true, own = true, count = true, mean = true, p50 = true, p99 = true, max = true }

---The first key of --sort also says what the shares are of, and may ask for the states.
---@param given lutra.TopOptions
---@return lutra.TopOptions
local function as_meant(given)
  local options = setmetatable({}, { __index = given })
  local leader = (given.sort or { "total" })[1]:gsub("^[+-]", "")
  if given.longest and OF_GROUPS[leader] then
    options.sort = { "dur" }
  elseif leader == "own" then
    options.sort = { "total" }
  elseif leader == "self" then
    options.share_of = leader
  end
  for _, state in ipairs(hot.STATES) do
    if leader == state then
      options.states, options.share_of = true, leader
    end
  end
  return options
end

---@param trace lutra.Trace
---@param options lutra.TopOptions
---@return lutra.Table
local function answer(trace, options)
  if options.longest then
    return hot.slices(trace, options):listed(options)
  end
  return hot.list(trace, options):listed(options)
end

return lutra.command {
  summary = "What takes the time: slices by name or any other key",
  group = "time",
  description = "With --kernels, --by also takes operator, module, annotation, python_function and shape.",
  common = { "from", "to", "where", "process", "thread", "every", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "count", "total", "mean", "p50", "p99", "max", "share", "running", "runnable", "sleeping", "blocked",
    "io_wait", "not_traced", "bucket",
  },
  options = {
    {
      "--by",
      type = "columns",
      value = "COLUMNS",
      help = "group by these columns (default: name)",
    },
    { "--states", type = "flag", help = "add how long the slices' threads ran, waited and slept" },
    {
      "--longest",
      type = "flag",
      help = "list single slices, the longest first",
    },
    {
      "--kernels",
      type = "flag",
      help = "count only work on accelerators, by short_name unless --by is given",
    },
    { "--syscalls", type = "flag", help = "count system calls in place of slices" },
    { "--all", type = "flag", help = "include slices that repeat others' time, such as totals" },
  },
  ---@param given lutra.TopOptions
  run = function(trace, given)
    local options = as_meant(given)
    local rows = answer(trace, options)
    return rows, function(file)
      layout(file, trace, rows, options)
    end
  end,
  -- For `lutra batch --total`.
  total = {
    ---@param given lutra.TopOptions
    part = function(trace, given)
      local options = as_meant(given)
      if options.longest then
        return answer(trace, options)
      end
      return hot.sketch(trace, options)
    end,
    ---@param given lutra.TopOptions
    merge = function(parts, given)
      local options = as_meant(given)
      if options.longest then
        return parts:arranged(options):head(options.top)
      end
      return hot.merged(parts, options):arranged(options):top(options.top)
    end,
  },
}
