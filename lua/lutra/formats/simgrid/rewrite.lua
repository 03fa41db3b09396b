-- Writes each line of an old trace in the new syntax.
local parsing = require "lutra.formats.simgrid.lines"
local tags = require "lutra.formats.simgrid.tags"

local KINDS = tags.KINDS

---@param rule lutra.ActionRule
---@return integer # one of the KINDS
local function kind_of(rule)
  if rule.async then
    return KINDS.async
  elseif rule.class == "send" or rule.class == "recv" then
    return KINDS.blocking
  end
  return KINDS[rule.class] or KINDS.other
end

local ACTION_COLUMNS =
  { "kind:int", "name:text", "src:int", "dst:int", "is_zero:bool", "written:text", "rest:text" }

---@param action lutra.Action
---@return any ... # the ACTION_COLUMNS. `written` is a message's count, and `rest` all other arguments
local function columns_of(action)
  local values, kind = action.values, kind_of(action.rule)
  local is_message = kind >= KINDS.blocking
  local is_zero = is_message and (values.count or values.rcount) == 0
  local written, rest_at = nil, 1
  if is_message and (values.dst or values.src) and action.words[2] then
    written, rest_at = action.words[2], 3
  end
  local rest = table.concat(action.words, " ", rest_at)
  if rest ~= "" then
    rest = " " .. rest
  end
  return kind, action.rule.spelled or action.name, values.src, values.dst, is_zero, written, rest
end

---@param distinct lutra.Table # rank and text
---@param dialect lutra.Dialect
---@return lutra.Table # what each of those lines says, with its `number`
---@return lutra.Action[]
local function parsed_lines(distinct, dialect)
  local parsed, actions = parsing.parsed(distinct, dialect)
  parsed = distinct:beside(parsed):map("action", ACTION_COLUMNS, function(index)
    return columns_of(actions[index])
  end)
  local lines = parsed:select {
    "number = row()",
    "action",
    "kind",
    "name",
    "src = if src then first or src end",
    "dst = if dst then first or dst end",
    "from = src or rank",
    "to = dst or rank",
    "is_zero",
    "written = tostring(last) or written",
    "rest",
  }
  return lines, actions
end

-- Text joined to a null is null. So a wait or test that has no request gets no line, and only a message, which has a
-- peer and a count, gets a `message_line`.
local NEW_LINE = {
  "count = if any_count then '-1' else written end",
  "wait_line = rank .. ' ' .. name .. ' ' .. from .. ' ' .. to .. ' ' .. tag",
  "message_line = rank .. ' ' .. name .. ' ' .. (dst or src) .. ' ' .. tag .. ' ' .. count .. rest",
  "new = if kind == $wait or kind == $test then wait_line else message_line or rank .. ' ' .. name .. rest end",
}

---A wait or test takes its sender, receiver and tag from the line of its request.
---@param rows lutra.Table
---@param lines lutra.Table
---@return lutra.Table # with `new`, and whether the line is `kept`
local function with_new_lines(rows, lines)
  local keys = { "number", "request_line = number[request]" }
  if rows:has "tag" then
    table.insert(keys, "tag = tag[request] or tag")
    table.insert(keys, "any_count")
  end
  return rows:per(keys, function(distinct)
    if not distinct:has "tag" then
      distinct = distinct:with { "tag = 0", "any_count = false" }
    end
    return distinct
      :join(lines:drop("from", "to"), "number")
      :join(lines:select("request_line = number", "from", "to"), "request_line")
      :with(NEW_LINE, KINDS)
      :select("new", "kept = new ~= nil")
  end)
end

---@param actions lutra.Action[]
---@return boolean
local function any_is_faulty(actions)
  for _, action in ipairs(actions) do
    if action.fault then
      return true
    end
  end
  return false
end

---@param rows lutra.Table # with `action`
---@param actions lutra.Action[]
---@return lutra.Table # findings
local function faults_in(rows, actions)
  return rows
    :map("action", { "kind:text", "severity:text", "message:text" }, function(index)
      local fault = actions[index].fault or {}
      return fault.kind, fault.severity, fault.message
    end)
    :where("kind")
    :select("kind", "severity", "file = file(raw)", "line = line(raw)", "message")
end

---@param batch lutra.RankBatch
---@param survey lutra.Survey
---@return lutra.Table # the lines to replace, with `new` and `kept`
local function rewritten(batch, survey)
  local dialect = survey.dialect
  local lines, actions ---@type lutra.Table, lutra.Action[]
  local rows = batch.rows:per({ "rank", "text" }, function(distinct)
    local said
    said, actions = parsed_lines(distinct, dialect)
    lines = distinct:beside(said)
    return said
  end)
  if any_is_faulty(actions) then
    table.insert(batch.findings, faults_in(rows, actions))
  end
  if not dialect.padded and parsing.are_padded(actions) then
    dialect.padded, survey.news = true, survey.news + 1
  end
  tags.note_fixed(lines, survey)
  if next(survey.tagged) or lines:value "count(is_zero)" > 0 then
    rows = tags.with_tags(rows, survey)
  end
  rows = tags.with_requests(rows, batch.files)
  tags.inspect_requests(rows, survey, batch.findings)
  return with_new_lines(rows, lines)
end

return rewritten
