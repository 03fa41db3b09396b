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
    local what, samples = "function", ("%s samples"):format(lutra.show(chosen:value "sum(count)"))
    if chosen:get "event" then
      samples = ("%s of %s"):format(samples, chosen:get "event")
    end
    if #trace.stacks:where("name == $name and not has_name", hottest:record()) > 0 then
      what = "code, which has no name,"
    end
    local text = "By %s, the hottest %s is %s, with %s in itself."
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
