-- Works out the new spelling of each old line.
local meanings = require "lutra.formats.simgrid.meanings"
local steps = require "lutra.formats.simgrid.steps"

---What one file's conversion needs to know of the others. Channels are `src << 32 | dst`.
---@class lutra.Survey
---@field dialect lutra.Dialect
---@field tagged table<integer, true> # channels whose messages need tags of their own
---@field fixed table<integer, true> # channels that cannot have them: sendRecv has no tag
---@field empty table<string, true> # "channel n": that message of the channel has no bytes
---@field zero? boolean # some receive has a count of 0
---@field news integer # how much has been learnt

---@param survey lutra.Survey
---@param set table<any, true>
---@param keys any[]
local function learn(survey, set, keys)
  for _, key in ipairs(keys) do
    survey.news, set[key] = survey.news + (set[key] and 0 or 1), true
  end
end

-- What a step does, as a small number, since every row is tested for it several times.
local OTHER, WAITALL, WAIT, TEST, BLOCKING, ASYNC = 0, 1, 2, 3, 4, 5
local KINDS = { waitall = WAITALL, wait = WAIT, test = TEST, send = BLOCKING, recv = BLOCKING }
local NAMES = { waitall = WAITALL, wait = WAIT, test = TEST, blocking = BLOCKING, async = ASYNC }

local CHANNEL = "channel = from << 32 | to"

local ACTION_COLUMNS =
  { "kind:int", "name:text", "src:int", "dst:int", "zero:bool", "written:text", "rest:text" }

---@param action lutra.Action
---@return any ... # the ACTION_COLUMNS. `written` is a message's count, and `rest` all other arguments
local function columns_of(action)
  local values, words = action.values, action.words
  local kind = action.rule.async and ASYNC or KINDS[action.rule.class] or OTHER
  local has_peer = kind >= BLOCKING and (values.dst or values.src)
  local written = has_peer and words[2] or nil
  local rest = table.concat(words, " ", written and 3 or 1)
  return kind,
    action.rule.spelled or action.name,
    values.src,
    values.dst,
    kind >= BLOCKING and (values.count or values.rcount) == 0,
    written,
    rest == "" and "" or " " .. rest
end

---What each distinct line says.
---@param lines lutra.Table # rank and text
---@param dialect lutra.Dialect
---@return lutra.Table
---@return lutra.Action[]
local function understood(lines, dialect)
  local parsed, actions = meanings.parsed(lines, dialect)
  parsed = lines:beside(parsed):map("action", ACTION_COLUMNS, function(index)
    return columns_of(actions[index])
  end)
  return parsed:select {
    "number = row()",
    "action",
    "kind",
    "name",
    "src = src and (first or src)",
    "dst = dst and (first or dst)",
    "from = src or rank",
    "to = dst or rank",
    "zero",
    "written = last .. '' or written",
    "rest",
  },
    actions
end

---A sendRecv has no tag, so neither may any other message of its two channels.
---@param lines lutra.Table
---@param survey lutra.Survey
local function note_fixed(lines, survey)
  local both =
    lines:where("src and dst"):select("sends = rank << 32 | dst", "gets = src << 32 | rank")
  learn(survey, survey.fixed, both:values "sends")
  learn(survey, survey.fixed, both:values "gets")
end

---Gives the n-th message of a channel the tag n at both ends, if it needs one. Old replay took a
---receive count of 0 for "as many as are sent", which is now -1: such a receive is `open`.
---@param rows lutra.Table
---@param survey lutra.Survey
---@return lutra.Table
local function with_tags(rows, survey)
  rows = rows
    :with({ CHANNEL, "channel = kind >= $blocking and channel", "sends = dst ~= nil" }, NAMES)
    :over({ "channel", "sends" }, { nth = "count() - 1" })
    :with { key = "zero and channel .. ' ' .. nth" }
  learn(survey, survey.empty, rows:where("key and sends"):values "key")
  survey.zero = survey.zero or rows:value "count(zero and not sends)" > 0
  return rows
    :map("channel", "tagged:bool", function(channel)
      return survey.tagged[channel] and not survey.fixed[channel]
    end)
    :map("key", "empty:bool", survey.empty)
    :with { tag = "tagged and nth or 0", open = "zero and not sends and not empty" }
end

---A quick test, since with no more than two requests open, as is usual, those two tell.
---@param rows lutra.Table
---@return boolean
local function may_clash(rows)
  local stacked = rows
    :with("shares_key = from == from[parent] and to == to[parent]")
    :where("kind == $async and depth > 0", NAMES)
  return stacked:value "count(depth > 1 or shares_key)" > 0
end

---New replay takes the oldest request of a key, so one that is awaited before an older one needs a tag.
---@param rows lutra.Table
---@return lutra.Table # those, with their `channel`
local function clashes_in(rows)
  local requests = (may_clash(rows) and rows or rows:head(0))
    :with({ "at = row()", "open_until = mate or $never" }, { never = math.maxinteger })
    :where("kind == $async", NAMES)
  local clashes = requests
    :over({ "rank", "waitalls", "from", "to" }, {
      "any_open_until = max(open_until)",
      "older_is_open = prev(any_open_until) > at",
    })
    :where("older_is_open")
    :with(CHANNEL)
  if #clashes == 0 then
    return clashes
  end
  local awaited = rows:where("request"):group("request", "awaited = count()")
  return clashes:join(awaited, "at = request"):where "awaited"
end

---Gives each wait and test its `request`. Old replay kept a stack, which `waitAll` did not empty: a
---request from before one is spent.
---@param rows lutra.Table
---@param batch lutra.RankBatch
---@return lutra.Table
local function with_requests(rows, batch)
  local by = #batch.files == 1 and batch.files[1].rank and {} or { "rank" }
  return rows
    :over(by, { waitalls = "count(kind == $waitall)" }, NAMES)
    :pair(
      { by = { "waitalls", table.unpack(by) }, open = "kind == $async", close = "kind == $wait" },
      NAMES
    )
    :with({ request = "kind == $wait and mate or kind == $test and parent" }, NAMES)
end

---@param rows lutra.Table
---@param survey lutra.Survey
---@param batch lutra.RankBatch
local function inspect_requests(rows, survey, batch)
  local clashes = clashes_in(rows)
  learn(survey, survey.tagged, clashes:group("channel"):values "channel")
  local odd = rows:where("kind == $wait and not mate or kind == $test", NAMES)
  local strays = #odd == 0 and odd
    or rows
      :over("rank", { left = "count(kind == $async) - count(kind == $wait)" }, NAMES)
      :where("kind == $wait and left < 0 or kind == $test and left <= 0", NAMES)
  for _, found in ipairs {
    { strays, "stray_wait", "error", "it has no Isend or Irecv left before it" },
    {
      odd:where("request"):over("request", "nth = count()"):where "nth == 2",
      "test_loop",
      "warning",
      "replay may abort if an earlier test of this request succeeds",
    },
    {
      clashes:map("channel", "fixed:bool", survey.fixed):where "fixed",
      "same_key",
      "warning",
      "two open requests share a key and cannot be tagged, so the older is awaited first",
    },
  } do
    batch.findings[#batch.findings + 1] = #found[1] > 0
        and steps.findings(found[1], found[2], found[3], found[4])
      or nil
  end
end

-- A wait or test names its request. If that is spent, it has no line. Text joined to a null is null, so
-- at most one of the three kinds of line has a value.
local NEW_LINE = {
  "waits = kind == $wait or kind == $test",
  "peer = dst or src",
  "count = open and '-1' or written",
  "waiting = waits and asked and rank .. ' ' .. name .. ' ' .. from .. ' ' .. to .. ' ' .. tag",
  "message = rank .. ' ' .. name .. ' ' .. peer .. ' ' .. tag .. ' ' .. count .. rest",
  "plain = not waits and not message and rank .. ' ' .. name .. rest",
  "new = waiting or message or plain",
}

---@param rows lutra.Table
---@param lines lutra.Table
---@return lutra.Table
local function with_new_lines(rows, lines)
  local keys = { "number", "asked = number[request]" }
  if rows:has "tag" then
    keys[3], keys[4] = "tag = tag[request] or tag", "open"
  end
  return rows:per(keys, function(distinct)
    return (rows:has "tag" and distinct or distinct:with { "tag = 0", "open = false" })
      :join(lines:drop("from", "to"), "number")
      :join(lines:select("asked = number", "from", "to"), "asked")
      :with(NEW_LINE, NAMES)
      :select("new", "kept = new ~= nil")
  end)
end

---@param rows lutra.Table # with `action`
---@param actions lutra.Action[]
---@return lutra.Table? # findings, if there are any
local function faults_in(rows, actions)
  for _, action in ipairs(actions) do
    if action.fault then
      return rows
        :map("action", { "kind:text", "severity:text", "message:text" }, function(index)
          return table.unpack(actions[index].fault or {})
        end)
        :where("kind")
        :select("kind", "severity", "file = file(raw)", "line = line(raw)", "message")
    end
  end
end

---@param batch lutra.RankBatch
---@param survey lutra.Survey
---@return lutra.Table # the lines to replace, with `new` and `kept`
local function rewritten(batch, survey)
  local dialect = survey.dialect
  local lines, actions ---@type lutra.Table, lutra.Action[]
  local rows = batch.rows:per({ "rank", "text" }, function(distinct)
    local said
    said, actions = understood(distinct, dialect)
    lines = distinct:beside(said)
    return said
  end)
  batch.findings[#batch.findings + 1] = faults_in(rows, actions)
  if not dialect.padded and meanings.are_padded(actions) then
    dialect.padded, survey.news = true, survey.news + 1
  end
  note_fixed(lines, survey)
  if next(survey.tagged) or lines:value "count(zero)" > 0 then
    rows = with_tags(rows, survey)
  end
  rows = with_requests(rows, batch)
  inspect_requests(rows, survey, batch)
  return with_new_lines(rows, lines)
end

return rewritten
