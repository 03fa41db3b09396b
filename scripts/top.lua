local lutra = require "lutra"

local STATISTICS =
  { "self = sum(self)", "mean = mean(dur)", "p50 = p50(dur)", "p99 = p99(dur)", "max = max(dur)" }

---@param slices lutra.Table
---@param options table
---@return lutra.Table
local function hot_list(slices, options)
  local rows = slices:rank(options.by, "dur", STATISTICS):sort("-" .. options.sort)
  if options.sort == "self" then
    rows = rows:with(
      { share = "percent(100 * (self / $all))" },
      { all = rows:value "sum(self) or 0" }
    )
  end
  return rows
end

return lutra.command {
  summary = "What takes the time: slices by name or any other key",
  common = { "from", "to", "where", "top" },
  options = {
    { "--by", type = "columns", default = "name", value = "COLUMNS", help = "what to add up by" },
    {
      "--sort",
      choices = { "total", "self", "count", "mean", "p50", "p99", "max" },
      default = "total",
      help = "what comes first",
    },
    { "--longest", type = "flag", help = "list single slices" },
  },
  run = function(trace, options)
    local slices = trace:narrow(trace:need "slices", options)
    local columns = { "name", "dur", "self", "ts", "process", "track" }
    local rows = options.longest and slices:sort("-dur"):select(columns)
      or hot_list(slices, options)
    rows = rows:head(options.top)
    return rows,
      function(file)
        local drawn = options.longest and "dur" or options.sort
        local shown = lutra.is_terminal(file) and rows:bars(drawn, 12) or rows
        shown:write(file)
      end
  end,
}
