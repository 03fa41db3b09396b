local buckets = require "lutra.layouts.buckets"
local ids = require "lutra.layouts.ids"
local lutra = require "lutra"
local slices = require "lutra.analyses.slices"
local threads = require "lutra.models.kernel.threads"
local usage = require "lutra.analyses.devices.usage"
local with_short_names = require "lutra.layouts.kernel-names"

-- A slice that a window or a bucket cuts adds only its part to a sum, but is judged by its whole length.
local STATISTICS = {
  "self = sum(self)",
  "mean = mean(_length)",
  "p50 = p50(_length)",
  "p99 = p99(_length)",
  "max = max(_length)",
}

local IS_STATE = {}
for _, name in ipairs(slices.TIMES) do
  IS_STATE[name] = true
end

---@param options table
---@return string # the first key of --sort, without its sign
local function leader(options)
  return ((options.sort or { "total" })[1]:gsub("^[+-]", ""))
end

---@param options table
---@return string[] # the columns for the threads' states, if they are asked for
local function states_in(options)
  return (options.states or IS_STATE[leader(options)]) and slices.TIMES or {}
end

-- Single slices have no such figures, and go by their durations.
local OF_GROUPS =
  { total = true, own = true, count = true, mean = true, p50 = true, p99 = true, max = true }

---@param options table
---@return table # those, with a --sort that the answer's columns fit
local function with_sort_keys(options)
  local fitted = setmetatable({}, { __index = options })
  if options.longest and OF_GROUPS[leader(options)] then
    fitted.sort = { "dur" }
  elseif leader(options) == "own" then
    fitted.sort = { "total" }
  end
  return fitted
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
local function with_shares(rows, options)
  local first = leader(options)
  local part = (first == "self" or IS_STATE[first]) and first or "total"
  local share = ("share = percent(100 * (%s / whole(sum(%s))))"):format(part, part)
  return rows:over("bucket", share):sort "-total"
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
  local owned = trace:owned_by(all, options):with "_length = dur"
  local is_whole = options.longest and not options.every
  local rows = is_whole and trace:overlapping(owned, options) or trace:narrow(owned, options)
  local repeats = 0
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
  return rows:select(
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
  return with_shares(ranked:ensure "bucket", options)
end

---People get the states in place of the percentiles, so that a row fits a screen.
---@param rows lutra.Table
---@param options table
---@return lutra.Table
local function without_spread(rows, options)
  for _, name in ipairs { "mean", "p50", "p99", "max" } do
    rows = name == leader(options) and rows or rows:drop(name)
  end
  return rows
end

---@param rows lutra.Table
---@param options table
---@return lutra.Table # with a bar for the figure that they are sorted by, if that is one
local function with_bars(rows, options)
  local first = leader(options)
  local is_figure = rows:has(first) and (first == "count" or rows:unit(first) == "duration")
  return rows:bars(is_figure and first or options.longest and "dur" or "total", 12)
end

---@param rows lutra.Table # slices
---@param options table
---@return string?
local function cut_note(rows, options)
  if options.every or not (options.from or options.to) then
    return nil
  end
  local count = rows:value "count(dur < _length)"
  local note =
    "Slices that the window cuts: %d. Sums have their parts in it, and the other figures their whole lengths."
  return count > 0 and note:format(count) or nil
end

---@type lutra.Total
local total = {
  part = function(trace, given)
    local options = with_sort_keys(given)
    if options.longest then
      return longest(slices_of(trace, options), options)
        :drop("bucket")
        :arranged(options)
        :head(options.top)
    end
    local sums = { "self = sum(self)", ("added = sum(%s)"):format(measure_of(trace, options)) }
    return slices_of(trace, options):sketch(
      keys_of(options),
      "_length",
      with_state_sums(sums, options)
    )
  end,
  merge = function(parts, given)
    local options = with_sort_keys(given)
    if options.longest then
      return parts:arranged(options):head(options.top)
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
    return buckets.top(with_shares(rows:ensure "bucket", options), options)
  end,
}

return lutra.command {
  summary = "What takes the time: slices by name or any other key",
  group = "time",
  reads = function(options)
    return not options.kernels and { "slices", states_in(options)[1] and "states" } or nil
  end,
  common = { "from", "to", "where", "process", "thread", "every", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "count", "total", "mean", "p50", "p99", "max", "share", "running", "runnable", "sleeping", "blocked",
    "io_wait", "not_traced", "bucket",
  },
  options = {
    { "--by", type = "columns", value = "COLUMNS", help = "what to add up by (default: name)" },
    { "--states", type = "flag", help = "add how long the slices' threads ran, waited and slept" },
    {
      "--longest",
      type = "flag",
      help = "list single slices, the longest first",
    },
    {
      "--kernels",
      type = "flag",
      help = "only the work of devices, by short_name unless --by is given",
    },
    { "--all", type = "flag", help = "also count slices that only repeat the time of others" },
  },
  total = total,
  run = function(trace, given)
    local options = with_sort_keys(given)
    local all, repeats = slices_of(trace, options)
    local measure = measure_of(trace, options)
    local rows = options.longest and longest(all, options) or hot_list(all, measure, options)
    local note = states_in(options)[1] and threads.caveat(trace)
    if measure ~= "dur" and not options.longest then
      note = "These slices overlap, so a total counts only the time that each adds."
    end
    local notes = { repeats }
    notes[#notes + 1] = cut_note(all, options)
    notes[#notes + 1] = not options.kernels and slices.coverage_caveat(trace) or nil
    return buckets.top(rows, options, note):with_note(notes),
      function(file)
        local shown = lutra.is_terminal(file) and with_bars(rows, options) or rows
        if states_in(options)[1] and not options.longest then
          shown = without_spread(shown, options)
        end
        shown = with_short_names(buckets.top(shown, options, note):with_note(notes), all)
        ids.shown(trace, shown):write(file)
      end
  end,
}
