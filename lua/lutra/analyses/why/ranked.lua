-- Chooses one span by the options `at` and `rank`.
local lutra = require "lutra"

---Of spans that hold the instant, the one that starts last is the innermost.
---@param trace lutra.Trace
---@param spans lutra.Table
---@param options lutra.WhyOptions
---@param what string
---@param remedy string
---@return table<string, any> # the span that --at and --rank choose, as a record
return function(trace, spans, options, what, remedy)
  local rank = options.rank or 1
  if options.at then
    local at = trace:instant(options.at, "--at")
    spans =
      spans:where("ts == $at or (ts < $at and $at < ts + dur)", { at = at }):sort("-ts", "-dur")
    what = what .. " at that time, within any --from and --to"
  else
    spans = spans:sort "-dur"
  end
  trace:need(spans, what, remedy)
  if rank < 1 or rank > #spans then
    lutra.fail(
      ("--rank must be from 1 to %d, since there are no more to choose from"):format(#spans),
      2
    )
  end
  return spans:record(rank)
end
