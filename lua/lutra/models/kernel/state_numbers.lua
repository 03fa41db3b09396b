-- The letters for a thread's state, where a capture has the kernel's number for it. The bits have moved between
-- releases. A format that knows which kernel it was names the states, and the model guesses the rest.
local state_numbers = {}

---@alias lutra.StateNamer fun(number: integer): string?

---@param number integer
---@param flags { bit: integer, letter: string }[]
---@return string # such as "D|K"; with no bit set, the thread is runnable
function state_numbers.letters(number, flags)
  local letters = {}
  for _, flag in ipairs(flags) do
    if number & flag.bit ~= 0 then
      table.insert(letters, flag.letter)
    end
  end
  if #letters == 0 then
    return "R"
  end
  return table.concat(letters, "|")
end

-- From each release of Linux on: the letter of each bit, from the lowest, and the number that stands for R+.
local RELEASES = {
  { major = 4, minor = 14, letters = "SDTtXZPI", preempted = 256 },
  { major = 4, minor = 8, letters = "SDTtXZxKWPN", preempted = 4096 },
  { major = 4, minor = 2, letters = "SDTtXZxKWPN", preempted = 2048 },
  { major = 0, minor = 0, letters = "SDTtXZxKWP", preempted = 1024 },
}

---@param release { letters: string, preempted: integer }
---@return lutra.StateNamer
local function namer_for(release)
  local flags = {}
  for letter in release.letters:gmatch "." do
    table.insert(flags, { bit = 1 << #flags, letter = letter })
  end
  return function(number)
    if number == release.preempted then
      return "R+"
    elseif number >> #flags ~= 0 then
      return nil
    end
    local state = state_numbers.letters(number, flags)
    if state == "D|N" then
      return "I"
    end
    return state
  end
end

---@param version string # of Linux, such as "5.10.66-android12"
---@return lutra.StateNamer? # nil if that is no version
function state_numbers.of_linux(version)
  local major, minor = version:match "^(%d+)%.(%d+)"
  if not major then
    return nil
  end
  major, minor = tonumber(major), tonumber(minor)
  for _, release in ipairs(RELEASES) do
    if major > release.major or (major == release.major and minor >= release.minor) then
      return namer_for(release)
    end
  end
end

local HONGMENG = { [0] = "R", [1] = "S", [2] = "D", [16] = "X", [256] = "R+" }

---@type lutra.StateNamer
function state_numbers.of_hongmeng(number)
  return HONGMENG[number]
end

-- The numbers that have one plausible meaning, whatever the kernel.
local USUAL = {
  [0] = "R",
  [1] = "S",
  [2] = "D",
  [4] = "T",
  [8] = "t",
  [64] = "x",
  [128] = "I",
  [130] = "D|K",
  [256] = "R+",
  [258] = "D|K",
  [1024] = "R+",
  [1026] = "I",
  [2048] = "R+",
  [4096] = "R+",
}

-- Since Linux 4.14 each state is one bit. Only such a kernel gives 128 or 256.
local SINCE_4_14 = { [16] = "X", [32] = "Z", [64] = "P" }

---@param state string|integer
---@return string # in decimal, if it is a number; trace-cmd prints hex for a 32-bit kernel
local function in_decimal(state)
  return tostring(math.tointeger(tonumber(state)) or state)
end

---Names the states that are still numbers. One with no plausible meaning remains a number.
---@param switches lutra.Table # with `prev_state`
---@return lutra.Table
---@return string[] # the numbers whose meaning is unknown
function state_numbers.guessed(switches)
  local is_seen = {}
  local rows = switches:map("prev_state", "prev_state:text", function(state)
    local text = in_decimal(state)
    if text:find "^%d+$" then
      is_seen[text] = true
    end
    return text
  end)
  if not next(is_seen) then
    return rows, {}
  end
  local names, unknown = {}, {}
  for text in pairs(is_seen) do
    local number = tonumber(text)
    if is_seen["128"] or is_seen["256"] then
      names[text] = SINCE_4_14[number] or USUAL[number]
    else
      names[text] = USUAL[number]
    end
    -- In every kernel, 16 and 32 are states of a thread that has ended.
    if not (USUAL[number] or SINCE_4_14[number]) then
      table.insert(unknown, text)
    end
  end
  rows = rows:map("prev_state", "prev_state:text", function(state)
    return names[state] or state
  end)
  return rows, unknown
end

return state_numbers
