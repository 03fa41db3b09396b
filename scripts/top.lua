local lutra = require "lutra"

local STATISTICS =
  { "self = sum(self)", "mean = mean(dur)", "p50 = p50(dur)", "p99 = p99(dur)", "max = max(dur)" }

---@param rows lutra.Table # a hot list
---@param options table
---@return lutra.Table
local function in_order(rows, options)
  local whole = options.sort == "self" and "self" or "total"
  local first = options.sort == "own" and "total" or options.sort
  return rows
    :with(
      { share = ("percent(100 * (%s / $all))"):format(whole) },
      { all = rows:value(("sum(%s) or 0"):format(whole)) }
    )
    :sort("-" .. first)
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function slices_of(trace, options)
  local slices, measure = trace:narrow(trace.slices, options), trace:measure "slices"
  return measure == "dur" and slices or slices:with(("self = min(self, %s)"):format(measure))
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function longest(trace, options)
  return slices_of(trace, options)
    :sort("-dur")
    :select("name", "dur", "self", "ts", "process", "track")
end

---@type lutra.Total
local total = {
  part = function(trace, options)
    if options.longest then
      return longest(trace, options):head(options.top)
    end
    local sums = { "self = sum(self)", ("added = sum(%s)"):format(trace:measure "slices") }
    return slices_of(trace, options):sketch(options.by, "dur", sums)
  end,
  merge = function(parts, options)
    if options.longest then
      return parts:sort("-dur"):head(options.top)
    end
    local keys = {}
    for index = 1, #options.by do
      keys[index] = parts:columns()[index + 1].name
    end
    local rows = parts
      :unsketch(keys, { "self = sum(self)", "added = sum(added)" })
      :with("total = added")
      :drop "added"
    return in_order(
      rows:select(keys):beside(rows:select("count", "total", "self")):beside(rows),
      options
    ):top(options.top)
  end,
}

return lutra.command {
  summary = "What takes the time: slices by name or any other key",
  needs = { "slices" },
  reads = { "slices" },
  common = { "from", "to", "where", "top" },
  options = {
    { "--by", type = "columns", default = "name", value = "COLUMNS", help = "what to add up by" },
    {
      "--sort",
      choices = { "total", "self", "count", "mean", "p50", "p99", "max", "own" },
      default = "total",
      help = "what comes first; own is another name for total",
    },
    {
      "--longest",
      type = "flag",
      help = "list single slices by duration, in place of --by and --sort",
    },
  },
  total = total,
  run = function(trace, options)
    local measure = trace:measure "slices"
    local rows, note
    if options.longest then
      rows = longest(trace, options)
    else
      rows = in_order(slices_of(trace, options):rank(options.by, measure, STATISTICS), options)
      note = measure ~= "dur"
          and "These slices overlap, so a total counts only the time that each adds."
        or nil
    end
    return rows:with_note(note):top(options.top),
      function(file)
        local drawn = options.longest and "dur" or options.sort:gsub("own", "total")
        local shown = lutra.is_terminal(file) and rows:bars(drawn, 12) or rows
        shown:with_note(note):top(options.top):write(file)
      end
  end,
}
