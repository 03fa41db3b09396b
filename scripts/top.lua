local lutra = require "lutra"

local STATISTICS =
  { "self = sum(self)", "mean = mean(dur)", "p50 = p50(dur)", "p99 = p99(dur)", "max = max(dur)" }

---@param rows lutra.Table # a hot list
---@param options table
---@return lutra.Table
local function in_order(rows, options)
  local whole = options.sort == "self" and "self" or "total"
  return rows
    :with(
      { share = ("percent(100 * (%s / $all))"):format(whole) },
      { all = rows:value(("sum(%s) or 0"):format(whole)) }
    )
    :sort("-" .. options.sort)
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function slices_of(trace, options)
  return trace:narrow(trace.slices, options)
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function longest(trace, options)
  return slices_of(trace, options)
    :sort("-dur")
    :head(options.top)
    :select("name", "dur", "self", "ts", "process", "track")
end

---@type lutra.Total
local total = {
  part = function(trace, options)
    return options.longest and longest(trace, options)
      or slices_of(trace, options):sketch(options.by, "dur", { "self = sum(self)" })
  end,
  merge = function(parts, options)
    if options.longest then
      return parts:sort("-dur"):head(options.top)
    end
    local keys = {}
    for index = 1, #options.by do
      keys[index] = parts:columns()[index + 1].name
    end
    local rows = parts:unsketch(keys, { "self = sum(self)" })
    return in_order(
      rows:select(keys):beside(rows:select("count", "total", "self")):beside(rows),
      options
    ):head(options.top)
  end,
}

return lutra.command {
  summary = "What takes the time: slices by name or any other key",
  needs = { "slices" },
  common = { "from", "to", "where", "top" },
  options = {
    { "--by", type = "columns", default = "name", value = "COLUMNS", help = "what to add up by" },
    {
      "--sort",
      choices = { "total", "self", "count", "mean", "p50", "p99", "max" },
      default = "total",
      help = "what comes first",
    },
    {
      "--longest",
      type = "flag",
      help = "list single slices by duration, in place of --by and --sort",
    },
  },
  total = total,
  run = function(trace, options)
    local rows = options.longest and longest(trace, options)
      or in_order(slices_of(trace, options):rank(options.by, "dur", STATISTICS), options):head(
        options.top
      )
    return rows,
      function(file)
        local drawn = options.longest and "dur" or options.sort
        local shown = lutra.is_terminal(file) and rows:bars(drawn, 12) or rows
        shown:write(file)
      end
  end,
}
