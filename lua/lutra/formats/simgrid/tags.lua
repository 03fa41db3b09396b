-- Which request each wait of an old trace is for, and which tags its messages need. Old replay kept requests on a
-- stack, so a wait took the newest. New replay takes the oldest that has the wait's sender, receiver and tag. Where
-- those two differ, the messages of that *channel*, from one rank to another, get a tag each.
local findings = require "lutra.formats.simgrid.findings"

local tags = {}

---What one file's conversion needs to know of the others. A channel is `src << 32 | dst`.
---@class lutra.Survey
---@field dialect lutra.Dialect
---@field tagged table<integer, true> # channels whose messages need tags of their own
---@field fixed table<integer, true> # channels that cannot have them: sendRecv has no tag
---@field empty table<string, true> # "channel n": that message of the channel has no bytes
---@field zero? boolean # some receive has a count of 0
---@field news integer # how much has been learnt, so that a pass can tell whether it has added to that

---@param survey lutra.Survey
---@param set table<any, true>
---@param keys any[]
local function learn(survey, set, keys)
  for _, key in ipairs(keys) do
    if not set[key] then
      set[key] = true
      survey.news = survey.news + 1
    end
  end
end

-- The column `kind` says what a step does. It is a small number, since every row is tested for it several times.
local KINDS = { other = 0, waitall = 1, wait = 2, test = 3, blocking = 4, async = 5 }
tags.KINDS = KINDS

local CHANNEL = "channel = from << 32 | to"

---A sendRecv has no tag, so neither may any other message of its two channels.
---@param lines lutra.Table
---@param survey lutra.Survey
function tags.note_fixed(lines, survey)
  local both =
    lines:where("src and dst"):select("outgoing = rank << 32 | dst", "incoming = src << 32 | rank")
  learn(survey, survey.fixed, both:values "outgoing")
  learn(survey, survey.fixed, both:values "incoming")
end

---Gives the n-th message of a channel the tag n at both ends, if it needs one. Old replay took a
---receive count of 0 for "as many as are sent", which is now -1: such a receive has `any_count`.
---@param rows lutra.Table
---@param survey lutra.Survey
---@return lutra.Table
function tags.with_tags(rows, survey)
  rows = rows
    :with(
      { CHANNEL, "channel = if kind >= $blocking then channel end", "is_send = dst ~= nil" },
      KINDS
    )
    :over({ "channel", "is_send" }, "nth = count() - 1")
    :with "key = if is_zero then channel .. ' ' .. nth end"
  learn(survey, survey.empty, rows:where("key and is_send"):values "key")
  survey.zero = survey.zero or rows:value "count(is_zero and not is_send)" > 0
  return rows
    :map("channel", "is_tagged:bool", function(channel)
      return survey.tagged[channel] and not survey.fixed[channel]
    end)
    :map("key", "is_empty:bool", survey.empty)
    :with {
      "tag = if is_tagged then nth else 0 end",
      "any_count = is_zero and not is_send and not is_empty",
    }
end

---A quick test. Usually no more than two requests are open at once, and it is enough to compare those.
---@param rows lutra.Table
---@return boolean
local function may_overtake(rows)
  local stacked = rows
    :with("shares_key = from == from[parent] and to == to[parent]")
    :where("kind == $async and depth > 0", KINDS)
  return stacked:value "count(depth > 1 or shares_key)" > 0
end

---A request that is awaited while an older one of its channel is still open needs a tag.
---@param rows lutra.Table
---@return lutra.Table # those requests, with their `channel`
local function overtaking_requests(rows)
  if not may_overtake(rows) then
    return rows:head(0):with(CHANNEL)
  end
  return rows
    :with({ "at = row()", "open_until = mate or $never" }, { never = math.maxinteger })
    :where("kind == $async", KINDS)
    :over({ "rank", "waitalls", "from", "to" }, {
      "any_open_until = max(open_until)",
      "older_is_open = prev(any_open_until) > at",
    })
    :where("older_is_open")
    :semi_join(rows:where "request", "at = request")
    :with(CHANNEL)
end

---Gives each wait and test the row of its `request`. `waitAll` did not empty the stack, but it completed all that
---was on it, so a later wait for one of those has no request.
---@param rows lutra.Table
---@param files lutra.RankFile[]
---@return lutra.Table
function tags.with_requests(rows, files)
  local by = { "rank" }
  if #files == 1 and files[1].rank then
    by = {}
  end
  return rows
    :over(by, "waitalls = count(kind == $waitall)", KINDS)
    :pair(
      { by = { "waitalls", table.unpack(by) }, open = "kind == $async", close = "kind == $wait" },
      KINDS
    )
    :with("request = if kind == $wait then mate elseif kind == $test then parent end", KINDS)
end

---@param rows lutra.Table
---@return lutra.Table # the waits and tests for which the stack is empty
local function unmatched_waits(rows)
  return rows
    :over("rank", "left = count(kind == $async) - count(kind == $wait)", KINDS)
    :where("(kind == $wait and left < 0) or (kind == $test and left <= 0)", KINDS)
end

local NO_REQUEST = "it has no Isend or Irecv left before it"
local TEST_LOOP = "replay may abort if an earlier test of this request succeeds"
local SAME_KEY = "two open requests share a key and cannot be tagged, so the older is awaited first"

---Learns which channels need tags.
---@param rows lutra.Table # with `request`
---@param survey lutra.Survey
---@param found lutra.Table[] # gains the findings
function tags.inspect_requests(rows, survey, found)
  local function add(faulty, kind, severity, message)
    if #faulty > 0 then
      table.insert(found, findings.at(faulty, kind, severity, message))
    end
  end
  local overtaking = overtaking_requests(rows)
  learn(survey, survey.tagged, overtaking:group("channel"):values "channel")
  local unusual = rows:where("(kind == $wait and not mate) or kind == $test", KINDS)
  if #unusual > 0 then
    add(unmatched_waits(rows), "stray_wait", "error", NO_REQUEST)
    local second_tests = unusual:where("request"):over("request", "nth = count()"):where "nth == 2"
    add(second_tests, "test_loop", "warning", TEST_LOOP)
  end
  add(overtaking:where("$fixed[channel]", survey), "same_key", "warning", SAME_KEY)
end

return tags
