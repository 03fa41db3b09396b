-- The MPI rank that the others wait for, and in which call.
local lutra = require "lutra"
local mpi_waits = require "lutra.analyses.mpi_waits"
local words = require "lutra.layouts.findings.words"

local LEAST_SHARE = 0.05 -- of all ranks' time; less waiting than this is no finding

---A rank stands out if it causes half of the waiting, and twice as much as any other rank could have.
---@param causes lutra.Table # from `mpi_waits.causes`
---@param unknown integer # the time in calls whose wait is unknown
---@return { peer: integer, total: integer }?
local function culprit_of(causes, unknown)
  local peers = causes:where("peer"):group("peer", "total = sum(total)"):sort "-total"
  if #peers == 0 then
    return nil
  end
  local first, second = peers:get "total", peers:head(2):value "sum(total)" - peers:get "total"
  if first >= (causes:value "sum(total)" + unknown) / 2 and first / 2 >= second + unknown then
    return peers:record()
  end
end

---@param causes lutra.Table
---@return string # such as "MPI_Recv (2.000 ms)"
local function main_call(causes)
  local calls = causes:group("call", "total = sum(total)"):sort "-total"
  return ("%s (%s)"):format(calls:get "call", words.first(calls, "total"))
end

---@type lutra.Finder
return {
  needs = { "mpi_calls", "mpi_messages" },
  find = function(trace, scope, say)
    if #trace.mpi_calls == 0 then
      return
    end
    local causes, time = mpi_waits.causes(trace, scope)
    if #causes == 0 or time.waiting < LEAST_SHARE * time.all then
      return
    end
    local share = words.share(time.waiting, time.all)
    if time.unknown > 0 then
      share = "at least " .. share
    end
    local text = ("The ranks wait for each other for %s of their time."):format(share)
    local culprit, command = culprit_of(causes, time.unknown), { "mpi-waits", "--by", "peer,call" }
    if culprit then
      text = ("%s They wait most for rank %d: %s for it alone, with the largest part in %s."):format(
        text,
        culprit.peer,
        lutra.show(culprit.total, "duration"),
        main_call(causes:where("peer == $peer", culprit))
      )
    else
      text = ("%s The largest known part is in %s, and the trace points to no single rank as the cause."):format(
        text,
        main_call(causes)
      )
    end
    say { text, command = command, is_bad = culprit ~= nil }
  end,
}
