-- Lines that belong to an event before them: the frames of its call stack, and the rest of a text
-- that has line breaks.
local rules = require "lutra.formats.ftrace.rules"

local extras = {}

-- Events whose text is a program's own, and so may hold anything.
local FREE_TEXT = { bprint = true, bputs = true }

---@param text string
---@return boolean # whether it may be what is left of a damaged event
local function looks_cut(text)
  for _, pattern in ipairs { "%[%d+%]", "%d%.%d+:", "_pid=", "_prio=", "==>", "[%z\1-\8]" } do
    if text:find(pattern) then
      return true
    end
  end
  return false
end

---@param events lutra.Table
---@return boolean # whether any is of a kind that may have more lines
function extras.may_continue(events)
  for _, name in events:where("name"):group("name"):rows() do
    if not rules.has_one_line(name) then
      return true
    end
  end
  return false
end

---A line with no head cannot always be told from damage. It is taken for more of an event's text if
---that is free text, or if the line is indented and the event is of an unknown kind.
---@param rows lutra.Table # from `lines.read_all`
---@return lutra.Table # in which such lines have the rule "more"
function extras.with_continued(rows)
  return rows
    :over({}, { follows = "last(if rule ~= 'other' then name or '' end)" })
    :map("follows", "follows_known:bool", rules.has_one_line)
    :map("if rule == 'other' then raw end", "looks_cut:bool", looks_cut)
    :with({
      "is_indented = offset(payload) > offset(raw)",
      "may_be_text = $free[follows] or (is_indented and follows ~= '' and not follows_known)",
      "rule = if rule == 'other' and may_be_text and not looks_cut then 'more' else rule end",
    }, { free = FREE_TEXT })
    :drop("follows", "follows_known", "looks_cut", "is_indented", "may_be_text")
end

---The kernel prints a stack as an entry of its own, after the event on the same CPU.
---@param rows lutra.Table # every line, in the file's order
---@return lutra.Table # the frames and continued lines, with `rule`, `payload`, and `owner`: the event's position
function extras.with_owners(rows)
  return rows
    :where("ts or rule == 'frame' or rule == 'more'")
    :over("cpu", { latest_event = "last(rule == 'event' and position(raw))" })
    :over({}, { owner = "last(if ts then latest_event or -1 end)" })
    :where("rule == 'frame' or rule == 'more'")
    :select("rule", "payload", "owner")
end

---@param events lutra.Table
---@param owned lutra.Table # from `with_owners`
---@return lutra.Table # with `stack` and `more`, each with a line break between its parts
function extras.added_to(events, owned)
  if #owned == 0 then
    return events:with { stack = "nil", more = "nil" }
  end
  local texts = owned:group("owner", {
    stack = "concat(rule == 'frame' and payload, '\\n')",
    more = "concat(rule == 'more' and payload, '\\n')",
  })
  return events:with("owner = position(raw)"):join(texts, "owner")
end

return extras
