-- The call stacks that the kernel has recorded after events.
local call_stacks = require "lutra.formats.common.call_stacks"

-- The bits of an event's flags for a hard interrupt, a soft one and an NMI.
local CONTEXT = 0x08 | 0x10 | 0x40

---@param recorded lutra.RingEvents
---@return lutra.Table # as `call_stacks.with_owners` takes them
local function entries_of(recorded)
  local names = {}
  for _, kind in ipairs(recorded.kinds) do
    names[kind.id] = kind.name
  end
  local entries = recorded.records:by_time():ensure("buffer"):map("kind", "name:text", names)
  local losses = recorded.losses:select("ts", "cpu", "losses = row()"):drop "raw"
  return entries:asof(losses, "cpu"):with("context = flags & $context", { context = CONTEXT })
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param recorded lutra.RingEvents
---@return lutra.RecordedStacks?
return function(trace, kernel, recorded)
  for _, kind in ipairs(recorded.kinds) do
    if kind.frames then
      local entries = call_stacks.with_owners(entries_of(recorded))
      local stacks = entries:where("kind == $id", kind)
      local frames = kind.frames(stacks):drop "raw"
      frames = frames:beside(stacks:select("entry"):drop("raw"):pick(frames, "stack")):select {
        "entry",
        "name = if not starts(frame, '0x') then frame end",
        "module = nil",
        "kind = 'kernel'",
      }
      return call_stacks.of_entries(trace, kernel, entries, frames)
    end
  end
end
