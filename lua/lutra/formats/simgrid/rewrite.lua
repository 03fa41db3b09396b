-- Works out the new spelling of each old line.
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
local NAMES = { waitall = WAITALL, wait = WAIT, test = TEST, async = ASYNC }

---@param rows lutra.Table
---@param actions lutra.Action[]
---@return lutra.Table
local function with_channels(rows, actions)
  return rows:map(
    { "rank", "action" },
    { "channel:int", "sends:bool", "zero:bool" },
    function(rank, index)
      local values = actions[index].values
      local is_message = KINDS[actions[index].rule.class] == BLOCKING
      return is_message and (values.src or rank) << 32 | (values.dst or rank) or nil,
        values.dst ~= nil,
        is_message and (values.count or values.rcount) == 0
    end
  )
end

---Gives the n-th message of a channel the tag n at both ends, if it needs one. Old replay took a
---receive count of 0 for "as many as are sent", which is now -1: such a receive is `open`.
---@param rows lutra.Table
---@param actions lutra.Action[]
---@param survey lutra.Survey
---@return lutra.Table
local function with_tags(rows, actions, survey)
  local has_zero, has_sendrecv = false, false
  for _, action in ipairs(actions) do
    has_zero = has_zero
      or KINDS[action.rule.class] == BLOCKING
        and (action.values.count or action.values.rcount) == 0
    has_sendrecv = has_sendrecv or action.rule.class == "sendrecv"
  end
  for _, rank, index in (has_sendrecv and rows or rows:head(0)):group({ "rank", "action" }):rows() do
    local values = actions[index].values
    learn(
      survey,
      survey.fixed,
      values.src and values.dst and { rank << 32 | values.dst, values.src << 32 | rank } or {}
    )
  end
  if not next(survey.tagged) and not has_zero then
    return rows
  end
  rows = with_channels(rows, actions)
    :over({ "channel", "sends" }, { nth = "count() - 1" })
    :with { key = "zero and channel .. ' ' .. nth" }
  learn(survey, survey.empty, rows:where("zero and sends"):values "key")
  survey.zero = survey.zero or rows:value "count(zero and not sends)" > 0
  return rows
    :map("channel", "tagged:bool", function(channel)
      return survey.tagged[channel] and not survey.fixed[channel]
    end)
    :map("key", "empty:bool", survey.empty)
    :with { tag = "tagged and nth or 0", open = "zero and not sends and not empty" }
end

---New replay takes the oldest request of a key, so one that is awaited before an older one needs a tag.
---@param rows lutra.Table
---@param actions lutra.Action[]
---@return lutra.Table # those, with their `channel`
local function clashes_in(rows, actions)
  local stacked = rows
    :select({ "action", "below = action[parent]", "depth", "kind" })
    :where("kind == $async and depth > 0", NAMES)
  local posts = rows
  -- With no more than two requests open, as is usual, the distinct pairs tell.
  if stacked:value "count(depth > 1)" == 0 then
    local may_clash = false
    for _, above, below in stacked:group({ "action", "below" }):rows() do
      local a, b = actions[above].values, actions[below].values
      may_clash = may_clash or a.src == b.src and a.dst == b.dst
    end
    posts = may_clash and posts or posts:head(0)
  end
  local clashes = with_channels(posts:with("at = row()"):where("kind == $async", NAMES), actions)
    :over({ "rank", "era", "channel" }, { older = "prev(max(mate or 1 << 32)) > at" })
    :where "older"
  return #clashes > 0
      and clashes
        :join(rows:where("request"):group("request", "awaited = count()"), "at = request")
        :where "awaited"
    or clashes
end

---Gives each wait and test its `request`. Old replay kept a stack, which `waitAll` did not empty: a
---request from before one is spent.
---@param rows lutra.Table
---@param batch lutra.RankBatch
---@return lutra.Table
local function with_requests(rows, batch)
  local by = #batch.files == 1 and batch.files[1].rank and {} or { "rank" }
  return rows
    :over(by, { era = "count(kind == $waitall)" }, NAMES)
    :pair(
      { by = { "era", table.unpack(by) }, open = "kind == $async", close = "kind == $wait" },
      NAMES
    )
    :with({ request = "kind == $wait and mate or kind == $test and parent" }, NAMES)
end

---@param rows lutra.Table
---@param actions lutra.Action[]
---@param survey lutra.Survey
---@param batch lutra.RankBatch
local function inspect_requests(rows, actions, survey, batch)
  local clashes = clashes_in(rows, actions)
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

---A line in the new format; nil for a wait or test whose request is spent.
---@param rank integer
---@param action lutra.Action
---@param request? lutra.Action
---@param tag integer
---@param open? boolean
---@return string?
local function line_of(rank, action, request, tag, open)
  local kind, values = KINDS[action.rule.class], (request or action).values
  local words = { rank, action.rule.spelled or action.name }
  if kind == WAIT or kind == TEST then
    return request
      and ("%d %s %d %d %d"):format(rank, action.name, values.src or rank, values.dst or rank, tag)
  end
  table.move(action.words, 1, #action.words, 3, words)
  if kind == BLOCKING and (values.dst or values.src) then
    words[3], words[4] = (values.dst or values.src) .. " " .. tag, open and "-1" or words[4]
  end
  return table.concat(words, " ")
end

---@param batch lutra.RankBatch
---@param survey lutra.Survey
---@return lutra.Table # the lines to replace, with `new` and `kept`
local function rewritten(batch, survey)
  local dialect = survey.dialect
  local rows, actions = steps.parsed(batch, dialect)
  if not dialect.padded and steps.is_padded(actions) then
    dialect.padded, survey.news = true, survey.news + 1
  end
  rows = rows:map("action", "kind:int", function(index)
    return actions[index].rule.async and ASYNC or KINDS[actions[index].rule.class] or OTHER
  end)
  rows = with_requests(with_tags(rows, actions, survey), batch)
  inspect_requests(rows, actions, survey, batch)
  local only = #batch.files == 1 and batch.files[1].rank
  local inputs = { "action", "action[request]" }
  if rows:has "tag" then
    inputs = { "action", "action[request]", "rank", "tag[request] or tag", "open" }
  elseif not only then
    inputs = { "action", "action[request]", "rank" }
  end
  return rows:map(inputs, { "new:text", "kept:bool" }, function(index, request, rank, tag, open)
    local line = line_of(rank or only, actions[index], actions[request], tag or 0, open)
    return line, line ~= nil
  end)
end

return rewritten
