-- Why a device waited for the host, where context switches tell what the launching thread did.
local gaps = require "lutra.analyses.gaps"
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

---@param row table<string, any> # of `gaps.by_state`
---@return string # what the thread did, as a verb and what follows it
local function doing(row)
  if row.state == "runnable" and row.other_tid and row.other_tid > 0 then
    return "waited for a CPU " .. row.reason
  elseif row.state == "runnable" then
    return "waited for a CPU"
  elseif row.state == "running" then
    return "was running"
  end
  local verb = "slept"
  if row.state == "blocked" then
    verb = "was blocked"
  elseif row.state == "off CPU" then
    verb = "was off its CPU"
  end
  if row.reason and row.reason:find "^woken" then
    return ("%s until it was %s"):format(verb, row.reason)
  elseif row.reason then
    return ("%s (%s)"):format(verb, row.reason)
  end
  return verb
end

-- Less of a device's waits for the host than this is not worth a finding.
local NOTABLE = { share = 10 }

return {
  needs = { device_work = { "launch_tid" } },
  find = function(trace, scope, say)
    if not gaps.have_states(trace) then
      return
    end
    local rows = gaps
      .by_state(trace, trace:window(scope))
      :where("state ~= 'not traced' and share >= $share", NOTABLE)
    for _, row in ipairs(rows:distinct("state"):records()) do
      local text = "Device %s idled for %s while its launching thread, %s, %s."
      say {
        text:format(
          words.device(row),
          lutra.show(row.idle, rows:unit "idle"),
          words.thread(trace, row.tid),
          doing(row)
        ),
        command = { "gaps", "--states" },
        is_bad = row.state == "runnable",
      }
    end
  end,
}
