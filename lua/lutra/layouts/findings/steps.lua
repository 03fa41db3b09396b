-- Where the mean training step's time goes.
local words = require "lutra.layouts.findings.words"

---@type lutra.Finder
return {
  needs = { step_means = { "device", "total", "forward_backward", "tail", "interval" } },
  find = function(trace, _, say)
    local means = trace.step_means:where("total and forward_backward and tail"):sort "-total"
    if #means > 0 then
      local text =
        "In the whole job, the mean step on device %s takes %s: %s forward and backward, and %s in the tail."
      say {
        text:format(
          means:get "device",
          words.first(means, "total"),
          words.first(means, "forward_backward"),
          words.first(means, "tail")
        ),
        command = { "ascend-steps" },
        is_of_whole = true,
      }
    end
  end,
}
