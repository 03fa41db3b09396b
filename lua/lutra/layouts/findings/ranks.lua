-- Whether an MPI trace replays, which pair of ranks sends the most, and how even the load is.
local mpi = require "lutra.analyses.mpi"
local words = require "lutra.layouts.findings.words"

---@param trace lutra.Trace
---@return lutra.Finding?
local function heaviest_pair(trace)
  local heaviest = mpi.heaviest_pair(trace)
  if #heaviest == 0 then
    return nil
  end
  local pair = heaviest:record()
  local amount = words.count(pair.messages, "message")
  if pair.measure == "bytes" then
    amount = words.first(heaviest, "bytes") .. " in " .. amount
  end
  local text = ("The heaviest pair is rank %d to rank %d, with %s."):format(
    pair.src,
    pair.dst,
    amount
  )
  if pair.ties > 0 then
    text = ("%s As much goes between %s."):format(text, words.count(pair.ties, "other pair"))
  end
  return {
    text,
    command = { "mpi-stats", "--show", "matrix", "--sort", pair.measure, "--top", 10 },
    is_of_whole = true,
  }
end

---@type lutra.Finder
return {
  needs = {
    "collectives",
    findings = { "severity" },
    ranks = { "rank", "flops" },
    messages = { "src", "dst" },
  },
  find = function(trace, _, say)
    local errors = trace.findings:value "count(severity == 'error')"
    if errors > 0 then
      local text = ("The trace will not replay correctly: it has %s."):format(
        words.count(errors, "error")
      )
      say { text, command = { "mpi-check" }, is_bad = true, is_of_whole = true }
    end
    local pair, mean = heaviest_pair(trace), trace.ranks:value "mean(flops)" or 0
    if pair then
      say(pair)
    end
    if mean > 0 and #trace.ranks > 1 then
      local busiest = trace.ranks:sort("-flops"):record()
      local text = "Rank %d computes the most: %.2f times the mean of %d ranks."
      say {
        text:format(busiest.rank, busiest.flops / mean, #trace.ranks),
        command = { "mpi-stats" },
        is_of_whole = true,
      }
    end
  end,
}
