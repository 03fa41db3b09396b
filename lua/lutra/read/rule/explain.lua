-- Says how far each template of a rule gets on a line. It tries ever longer beginnings of the template.
local cells = require "lutra.write.cells"
local core = require "lutra.core"
local lists = require "lutra.base.lists"
local parse = require "lutra.read.rule.template"

local SHOWN_BEFORE, SHOWN_AFTER = 60, 30

---The first steps, with the options that hold the last of them made compulsory.
---@param steps lutra.Step[]
---@param count integer
---@return lutra.Step[]
local function beginning(steps, count)
  local kept = {}
  for index = 1, count do
    local holds_last = steps[index].span and index + steps[index].span >= count
    if not holds_last then
      table.insert(kept, steps[index])
    end
  end
  return lists.extend(kept, { { kind = "rest", field = 1 } })
end

---Blanks and optional steps count only if they take the match further along the line. A text field
---takes as much as it must, so it counts only once something after it is found.
---@param steps lutra.Step[]
---@param line string
---@return integer reached # bytes of the line
---@return integer count # steps that match them
local function furthest(steps, line)
  local reached, matched, in_text = 0, 0, false
  for count, step in ipairs(steps) do
    local programs = { { name = "", steps = beginning(steps, count) } }
    local matcher = core.matcher({ { type = "symbol" } }, programs)
    local rest = not step.span and matcher:apply(core.constant(line, 1))[1]:get(1)
    local is_decisive = not step.optional and (step.literal or step.reads)
    if step.kind == "shortest" and not step.optional then
      in_text = true
    elseif is_decisive then
      in_text = false
    end
    if rest and not in_text and (is_decisive or #line - #rest >= reached) then
      reached, matched = #line - #rest, count
    end
  end
  return reached, matched
end

---@param step? lutra.Step
---@return string
local function described(step)
  if not step then
    return "the end of the line"
  elseif step.written then
    return step.written
  elseif step.literal then
    return ("'%s'"):format(cells.show(step.literal))
  end
  return "a blank"
end

---@param steps lutra.Step[]
---@param count integer
---@return string
local function expectation(steps, count)
  local parts, index = {}, count + 1
  repeat
    while steps[index] and steps[index].span do
      index = index + steps[index].span + 1
    end
    local step = steps[index]
    parts[#parts + 1], index = described(step), index + 1
    local goes_on = step and (step.kind == "shortest" or (step.kind == "blanks" and #parts > 1))
  until not goes_on
  return table.concat(parts, ", then ")
end

---@param line string
---@param reached integer
---@return string
local function pointer(line, reached)
  local first = math.max(reached - SHOWN_BEFORE, 0) + 1
  local before = cells.show(line:sub(first, reached))
  if first > 1 then
    before = "..." .. before
  end
  local after = line:sub(reached + 1)
  if #after > 2 * SHOWN_AFTER + 3 then
    after = after:sub(1, SHOWN_AFTER) .. "..." .. after:sub(-SHOWN_AFTER)
  end
  return ("  %s%s\n  %s^"):format(before, cells.show(after), (" "):rep(core.width(before)))
end

---@param alternatives lutra.Alternative[] # none of which matches
---@param line string
---@return string # about the one that gets furthest
return function(alternatives, line)
  local text, best = line:match "^[ \t]*(.*[^ \t\r\n])" or "", nil
  for _, alternative in ipairs(alternatives) do
    local steps = alternative[2] and parse(alternative[2])
    local reached, count = furthest(steps or {}, text)
    if steps and (not best or reached > best.reached) then
      best = { name = alternative[1], steps = steps, reached = reached, count = count }
    end
  end
  if not best then
    return "no template is tried for it"
  end
  local subject = "the rule"
  if #alternatives > 1 then
    subject = ("the nearest alternative, '%s',"):format(best.name)
  end
  return ("%s stops at column %d, where it expects %s:\n%s"):format(
    subject,
    best.reached + #line:match "^[ \t]*" + 1,
    expectation(best.steps, best.count),
    pointer(text, best.reached)
  )
end
