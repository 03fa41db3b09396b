local cells = require "lutra.write.cells"
local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"

---@param trace lutra.Trace # in which no line fails a rule
---@param lines { used: integer, ignored: integer }
local function explain_none(trace, lines)
  if lines.used + lines.ignored == 0 then
    print "This trace is not read line by line, so there is no line to explain. lutra summary lists its problems."
  else
    print(("No line fails a rule: %d used, %d ignored."):format(lines.used, lines.ignored))
  end
  if trace.problems:value "count(severity == 'warning')" > 0 then
    print "The warnings have other causes. lutra table TRACE problems shows where each first occurs."
  end
end

return commands.define {
  summary = "Say why a trace's first unreadable line could not be parsed",
  group = "extend",
  description = "If the format is not recognised at all, name it with --input-format.",
  own_output = true,
  run = function(trace)
    -- Reading fails if too many lines are rejected, and those are what is to be explained.
    local ok, lines = xpcall(trace.lines, errors.as_failure, trace)
    if #trace._rejecting == 0 then
      if not ok then
        error(lines)
      end
      explain_none(trace, lines)
    end
    for _, tally in ipairs(trace._rejecting) do
      local first = assert(tally.first_rejected)
      local place = first:select("file = file(raw)", "line = line(raw)"):record()
      local why = tally._cause or tally._rule:explain(first:get "raw")
      print(("%s:%d: %s"):format(cells.show(place.file), place.line, why))
      print(
        ("Lines rejected: %d of %d."):format(
          tally.rejected,
          tally.used + tally.ignored + tally.rejected
        )
      )
    end
  end,
}
