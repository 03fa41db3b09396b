-- The characters and colours that stand for states.

---@class lutra.TimelineMark
---@field whole string # for a cell that the state fills
---@field part? string # for a part of a cell; without it, a bar shows how much
---@field colour? string # a terminal's code
---@field rank integer # in a cell, a state hides those of lower ranks

local BUSY = { whole = "█", colour = "32", rank = 3 }
local IDLE = { whole = "·", part = "·", colour = "2", rank = 0 }

-- A state gets the first of its marks that no earlier state has taken, and otherwise a letter.
---@type [string, lutra.TimelineMark][]
local KNOWN = {
  { "running", BUSY },
  { "Running", BUSY },
  { "compute", BUSY },
  { "in MPI", BUSY },
  { "in a slice", BUSY },
  { "in a slice", { whole = "#", part = "+", colour = "36", rank = 3 } },
  { "busy", BUSY },
  { "runnable", { whole = "R", part = "r", colour = "33", rank = 3 } },
  { "blocked", { whole = "D", part = "d", colour = "31", rank = 3 } },
  { "communication", { whole = "C", part = "c", colour = "33", rank = 3 } },
  { "copy", { whole = "M", part = "m", colour = "34", rank = 3 } },
  { "interrupt", { whole = "I", part = "i", colour = "31", rank = 3 } },
  { "not chosen", { whole = "=", part = "-", colour = "2", rank = 1 } },
  { "idle", IDLE },
  { "sleeping", IDLE },
  { "S", IDLE },
  { "outside MPI", IDLE },
  { "not traced", { whole = "?", part = "~", colour = "35", rank = 2 } },
}

---@param state string
---@param taken table<string, true> # the characters in use
---@return lutra.TimelineMark
local function lettered(state, taken)
  for letter in (state:upper() .. "ABCDEFGHIJKLMNOPQRSTUVWXYZ"):gmatch "[A-Z]" do
    if not taken[letter] then
      return { whole = letter, part = letter:lower(), colour = "36", rank = 3 }
    end
  end
  return { whole = "*", part = "*", rank = 3 }
end

---@param times lutra.Table # with `state`
---@return table<string, lutra.TimelineMark> marks
---@return string[] # the states, in the order of the legend
return function(times)
  local present, marks, taken, order = times:group("state"):sort("state"):values "state", {}, {}, {}
  local function give(state, mark)
    marks[state], taken[mark.whole] = mark, true
    table.insert(order, state)
  end
  for _, known in ipairs(KNOWN) do
    local state, mark = known[1], known[2]
    local is_free = not marks[state] and not taken[mark.whole]
    if is_free and #times:where("state == $state", { state = state }) > 0 then
      give(state, mark)
    end
  end
  for _, state in ipairs(present) do
    if not marks[state] then
      give(state, lettered(state, taken))
    end
  end
  return marks, order
end
