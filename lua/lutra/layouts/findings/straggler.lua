-- The rank of a job that the others wait for, and what it does meanwhile.
local lutra = require "lutra"
local path = require "lutra.layouts.findings.path"
local ranks = require "lutra.analyses.devices.ranks"
local words = require "lutra.layouts.findings.words"

local DOING = { host = "waiting for its host", compute = "computing", copy = "copying" }

---@param own lutra.Table # with `total`
---@param other lutra.Table
---@param key string # an expression
---@return lutra.Table # the rows of the first, with the `excess` of their total; the greatest first
local function excesses(own, other, key)
  local others = other:group("key = " .. key, "others = sum(total)")
  return own
    :with("key = " .. key)
    :join(others, "key")
    :with("excess = total - (others or zero(total))")
    :where("excess > 0")
    :sort "-excess"
end

-- Python's names hold addresses, which differ between ranks.
local CODE = "stem(name) .. ' ' .. (within or '')"

---@param straggler lutra.Trace
---@param typical lutra.Trace # another rank
---@param window lutra.Window
---@return lutra.Finding? # on what its critical path has more of
local function cause_of(straggler, typical, window)
  local own, other = path.of(straggler, window), path.of(typical, window)
  local causes = excesses(own:rank("cause", "dur"), other:rank("cause", "dur"), "cause")
  local cause = causes:records()[1]
  if not (cause and DOING[cause.cause]) then
    return nil
  end
  local text = ("On its critical path, rank %d spends %s more than rank %d %s."):format(
    own:get "rank",
    lutra.show(cause.excess, causes:unit "excess"),
    other:get "rank",
    DOING[cause.cause]
  )
  local code = excesses(
    path.code_in(straggler, own, cause.cause),
    path.code_in(typical, other, cause.cause),
    CODE
  )
  if #code > 0 then
    local blame = "%s The largest difference is in %s, with %s."
    text = blame:format(text, path.named(code), words.first(code, "excess"))
  end
  return { text, command = path.command(straggler, true), is_bad = true }
end

---@type lutra.Finder
return {
  needs = { "captures", device_work = { "rank" } },
  find = function(trace, scope, say)
    local traces, all, window = trace:split_by_rank(), {}, trace:window(scope)
    if #traces < 2 or trace.device_work:value "count_distinct(rank)" < #traces then
      return
    end
    for number, rank in ipairs(traces) do
      all[number] = ranks.of(rank, window)
    end
    local waits, note = ranks.compared(all, ranks.matched(all))
    local straggler = waits:value "first(if straggler then number end)"
    if not straggler then
      return
    end
    say { note, command = { "collectives", "--by", "rank" }, is_bad = true }
    local others = waits:where("number ~= $number", { number = straggler }):rank("number", "wait")
    local typical = traces[others:get("number", (#others + 1) // 2)]
    local cause = cause_of(traces[straggler], typical, window)
    if cause then
      say(cause)
    end
  end,
}
