-- Whether the capture is sound.
local words = require "lutra.layouts.findings.words"

return {
  needs = { "problems" },
  find = function(trace, scope, say)
    for _, other in ipairs(scope.others or {}) do
      if other ~= trace and other.problems:value "count(severity == 'warning')" > 0 then
        say {
          ("%s has warnings, so the comparison may be partial."):format(other.name),
          is_bad = true,
        }
      end
    end
    local warnings = trace.problems:where "severity == 'warning'"
    if #warnings == 0 then
      return say {
        ("No damage or loss was found in %s."):format(
          scope.others and "the capture " .. trace.name or "the capture"
        ),
      }
    end
    local first = warnings:sort("-count"):record()
    local text = 'The capture has %s, so the figures may be partial. %s "%s"%s.'
    say {
      text:format(
        words.count(#warnings, "warning"),
        #warnings == 1 and "It says" or "The commonest says",
        first.message,
        first.count > 1 and (", %d times"):format(first.count) or ""
      ),
      command = { "table", "problems" },
      is_bad = true,
      is_of_whole = true,
    }
  end,
}
