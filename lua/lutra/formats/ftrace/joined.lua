-- Two events that share a line. The second one's head starts with its thread's name, which nothing parts from the
-- first one's payload.
local joined = {}

local NAME_COLUMNS = 16 -- to which the kernel pads a thread's name

---@param text string
---@param known? string # the thread's name on other lines
---@return integer # how many bytes at the end of the text are that name, with its padding
local function name_length(text, known)
  if known and text:sub(-#known) == known then
    local blanks = #text:sub(1, -#known - 1):reverse():match "^ *"
    return #known + math.min(blanks, math.max(NAME_COLUMNS - #known, 0))
  elseif text:sub(-NAME_COLUMNS, -NAME_COLUMNS) == " " then
    return NAME_COLUMNS
  end
  return #text:reverse():match "^[^ |]*"
end

---@param rows lutra.Table # lines; where an event follows the `payload`, `joined` is its tid
---@param payload_rule lutra.Rule # that gives those two of the rest of a line
---@return integer[] # the offset of each event that starts inside a line
function joined.offsets(rows, payload_rule)
  local found = rows:where "joined"
  if #found == 0 then
    return {}
  end
  local offsets, names = {}, rows:group("joined = tid", { known = "last(comm)" })
  while #found > 0 do -- a line may hold more than two
    local heads = found:with "stop = offset(payload) + #payload"
    for _, before, known, stop in heads:join(names, "joined"):rows("payload", "known", "stop") do
      table.insert(offsets, stop - name_length(before, known))
    end
    found = heads
      :match("sub(raw, stop - offset(raw) + 2, -1)", payload_rule, { replace = true })
      :where "joined"
  end
  table.sort(offsets)
  return offsets
end

return joined
