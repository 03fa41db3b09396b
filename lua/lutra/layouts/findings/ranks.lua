-- Whether an MPI trace replays, which pair of ranks sends the most, and how even the load is.
local mpi = require "lutra.analyses.mpi"
local words = require "lutra.layouts.findings.words"

---@param trace lutra.Trace
---@return lutra.Finding?
local function heaviest_pair(trace)
  local pairs_of_ranks = mpi.matrix(trace)
  local measure = pairs_of_ranks:value "count(not bytes) == 0 and sum(bytes) > 0" and "bytes"
    or "messages"
  local heaviest = pairs_of_ranks:sort("-" .. measure)
  if #heaviest == 0 then
    return nil
  end
  local pair = heaviest:record()
  local equals = heaviest:value(("count(%s == $most)"):format(measure), { most = pair[measure] })
    - 1
  return {
    ("The heaviest pair is rank %d to rank %d, with %s%s.%s"):format(
      pair.src,
      pair.dst,
      measure == "bytes" and words.first(heaviest, "bytes") .. " in " or "",
      words.count(pair.messages, "message"),
      equals > 0 and (" As much goes between %s."):format(words.count(equals, "other pair")) or ""
    ),
    command = { "mpi-stats", "--show", "matrix", "--sort", measure, "--top", 10 },
    is_of_whole = true,
  }
end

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
