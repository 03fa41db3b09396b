-- The function in which the most samples fall.
local functions = require "lutra.analyses.functions"
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

---@type lutra.Finder
return {
  needs = { "samples", "stacks" },
  find = function(trace, scope, say)
    local window = trace:window(scope)
    if
      not functions.are_in(trace) or ((window.from or window.to) and not trace.samples:get "ts")
    then
      return
    end
    local chosen = functions.chosen(trace, { from = window.from, to = window.to })
    local hottest = functions.of(trace, chosen):head(1)
    if #hottest == 0 or not hottest:get "self_share" then
      return
    end
    local count = chosen:value "sum(count)" -- of folded stacks, it may have a fraction
    local what, samples = "function", lutra.show(count) .. " samples"
    if count == 1 then
      samples = "1 sample"
    end
    if chosen:get "event" then
      samples = ("%s of %s"):format(samples, chosen:get "event")
    end
    if #trace.stacks:where("name == $name and not has_name", hottest:record()) > 0 then
      what = "nameless code"
    end
    local text = "By %s, the hottest %s is %s, with %s in itself."
    if chosen:get "ts" and not functions.measure_time(chosen) then
      text = "Of %s, the most end in the %s %s: %s. These samples are not known to stand for time."
    end
    say {
      text:format(
        samples,
        what,
        words.name(hottest:get "name"),
        words.first(hottest, "self_share")
      ),
      command = { "functions" },
    }
  end,
}
