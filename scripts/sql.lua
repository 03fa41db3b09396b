local lutra = require "lutra"

return lutra.command {
  summary = "Answer a query in SQLite's SQL over a trace's tables",
  description = "Times are nanoseconds. p99(x), median(x) and percentile(x, 99.9) go by nearest rank.",
  options = {
    { "query", type = "expression", required = true, help = "such as: select * from slices" },
  },
  run = function(trace, options)
    return trace:sql(options.query)
  end,
}
