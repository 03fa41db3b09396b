local lutra = require "lutra"

---@class lutra.SqlOptions: lutra.Options
---@field query? string
---@field file? string

return lutra.command {
  summary = "Answer a query in SQLite's SQL over a trace's tables",
  group = "extend",
  description = "Times are nanoseconds. p99(x), median(x) and percentile(x, 99.9) use the nearest-rank method.",
  common = { "where", "sort", top = 0 },
  answer_columns = {},
  options = {
    { "query", type = "expression", help = "such as: select * from slices" },
    { "--file", value = "FILE", help = "read the query from this file" },
  },
  ---@param options lutra.SqlOptions
  run = function(trace, options)
    if (options.query == nil) == (options.file == nil) then
      lutra.fail("give one query, as an argument or with --file; see lutra sql --help", 2)
    end
    local rows = trace:sql(options.query or lutra.source(options.file):bytes())
    return rows:arranged({ having = options.where }):listed(options)
  end,
}
