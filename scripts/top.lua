local buckets = require "lutra.layouts.buckets"
local lutra = require "lutra"
local slices = require "lutra.models.kernel.slices"
local threads = require "lutra.models.kernel.threads"
local usage = require "lutra.models.devices.usage"
local with_short_names = require "lutra.layouts.kernel-names"

local STATISTICS =
  { "self = sum(self)", "mean = mean(dur)", "p50 = p50(dur)", "p99 = p99(dur)", "max = max(dur)" }

local SORTS =
  { "total", "self", "count", "mean", "p50", "p99", "max", "own", table.unpack(slices.TIMES) }

local IS_STATE = {}
for _, name in ipairs(slices.TIMES) do
  IS_STATE[name] = true
end

---@param options table
---@return string[] # the columns for the threads' states, if they are asked for
local function states_in(options)
  return (options.states or IS_STATE[options.sort]) and slices.TIMES or {}
end

---@param options table
---@return string # the sort key for single slices
local function longest_first(options)
  return IS_STATE[options.sort] and "-" .. options.sort or "-dur"
end

---@param columns string[] # of a group
---@param options table
---@return string[] # those, and the sums of the states
local function with_state_sums(columns, options)
  local all = { table.unpack(columns) }
  for _, name in ipairs(states_in(options)) do
    all[#all + 1] = ("%s = sum(%s)"):format(name, name)
  end
  return all
end

---@param rows lutra.Table # a hot list, with `bucket`
---@param options table
---@return lutra.Table
local function in_order(rows, options)
  local first = options.sort == "own" and "total" or options.sort
  local part = (first == "self" or IS_STATE[first]) and first or "total"
  local share = ("share = percent(100 * (%s / whole(sum(%s))))"):format(part, part)
  return rows:over("bucket", share):sort("-" .. first)
end

---@param trace lutra.Trace
---@param options table
---@return string # what adds up
local function measure_of(trace, options)
  return trace:measure(options.kernels and "device_work" or "slices")
end

---@param options table
---@return string[]
local function keys_of(options)
  return options.by and { table.unpack(options.by) }
    or { options.kernels and "short_name" or "name" }
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function kernels_of(trace, options)
  if states_in(options)[1] then
    lutra.fail("a kernel runs on no thread, so --kernels has no states", 2)
  end
  local work = trace:need("device_work", usage.NEEDS.what, usage.NEEDS.remedy)
  return work:with {
    "self = dur",
    "process = device",
    "track = stream",
    "thread = 'stream ' .. stream",
  }
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
---@return string? # a note on what is left out
local function slices_of(trace, options)
  local all = options.kernels and kernels_of(trace, options) or trace:need "slices"
  local rows, repeats = trace:narrow(trace:owned_by(all, options), options), 0
  if not (options.all or options.kernels) then
    rows, repeats = trace:without_repeats(rows)
  end
  rows = trace:in_buckets(rows, options.every)
  local measure = measure_of(trace, options)
  rows = measure == "dur" and rows or rows:with(("self = min(self, %s)"):format(measure))
  local note = "Slices that only repeat the time of others are left out: %d. --all counts them."
  return states_in(options)[1] and slices.with_states(trace, rows) or rows,
    repeats > 0 and note:format(repeats) or nil
end

---@param rows lutra.Table # slices
---@param options table
---@return lutra.Table
local function longest(rows, options)
  return rows:sort(longest_first(options)):select(
    "bucket",
    "name",
    "dur",
    "self",
    "ts",
    "process",
    "track",
    table.unpack(states_in(options))
  )
end

---@param rows lutra.Table # slices
---@param measure string
---@param options table
---@return lutra.Table
local function hot_list(rows, measure, options)
  local keys = keys_of(options)
  keys[#keys + 1] = options.every and "bucket"
  local ranked = rows:rank(keys, measure, with_state_sums(STATISTICS, options))
  return in_order(ranked:ensure "bucket", options)
end

---People get the states in place of the percentiles, so that a row fits a screen.
---@param rows lutra.Table
---@param options table
---@return lutra.Table
local function without_spread(rows, options)
  for _, name in ipairs { "mean", "p50", "p99", "max" } do
    rows = name == options.sort and rows or rows:drop(name)
  end
  return rows
end

---@type lutra.Total
local total = {
  part = function(trace, options)
    if options.every then
      lutra.fail("traces have clocks of their own, so --every has no total", 2)
    elseif options.longest then
      return longest(slices_of(trace, options), options):drop("bucket"):head(options.top)
    end
    local sums = { "self = sum(self)", ("added = sum(%s)"):format(measure_of(trace, options)) }
    return slices_of(trace, options):sketch(keys_of(options), "dur", with_state_sums(sums, options))
  end,
  merge = function(parts, options)
    if options.longest then
      return parts:sort(longest_first(options)):head(options.top)
    end
    local keys = {}
    for index = 1, #keys_of(options) do
      keys[index] = parts:columns()[index + 1].name
    end
    local rows = parts
      :unsketch(keys, with_state_sums({ "self = sum(self)", "added = sum(added)" }, options))
      :with("total = added")
      :drop "added"
    rows = rows:select(keys):beside(rows:select("count", "total", "self")):beside(rows)
    return buckets.top(in_order(rows:ensure "bucket", options), options)
  end,
}

return lutra.command {
  summary = "What takes the time: slices by name or any other key",
  reads = function(options)
    return not options.kernels and { "slices", states_in(options)[1] and "states" } or nil
  end,
  common = { "from", "to", "where", "process", "thread", "every", "top" },
  options = {
    { "--by", type = "columns", value = "COLUMNS", help = "what to add up by (default: name)" },
    {
      "--sort",
      choices = SORTS,
      default = "total",
      help = "what comes first; own is another name for total",
    },
    { "--states", type = "flag", help = "add how long the slices' threads ran, waited and slept" },
    {
      "--longest",
      type = "flag",
      help = "list single slices by duration, in place of --by and --sort",
    },
    {
      "--kernels",
      type = "flag",
      help = "only the work of devices, by short_name unless --by is given",
    },
    { "--all", type = "flag", help = "also count slices that only repeat the time of others" },
  },
  total = total,
  run = function(trace, options)
    local all, left_out = slices_of(trace, options)
    local measure = measure_of(trace, options)
    local rows = options.longest and longest(all, options) or hot_list(all, measure, options)
    local note = states_in(options)[1] and threads.caveat(trace)
    if measure ~= "dur" and not options.longest then
      note = "These slices overlap, so a total counts only the time that each adds."
    end
    return buckets.top(rows, options, note):with_note(left_out),
      function(file)
        local drawn = options.longest and "dur" or options.sort:gsub("own", "total")
        local shown = lutra.is_terminal(file) and rows:bars(drawn, 12) or rows
        if states_in(options)[1] and not options.longest then
          shown = without_spread(shown, options)
        end
        with_short_names(buckets.top(shown, options, note):with_note(left_out), all):write(file)
      end
  end,
}
