-- The call stacks that the kernel and trace-cmd print after events, with a line "=> FUNCTION" for each frame.
local call_stacks = require "lutra.formats.common.call_stacks"
local lutra = require "lutra"

local FRAME = lutra.rule {
  {
    "address",
    "{?<{_:hex}>?}{?0x{_:[%x]}?}{?({_:hex})?}{?{_:[?]}?}{? ({_:hex})?}",
    samples = { "<00007f01>", "??" },
  },
  {
    "in file",
    "{module}[+0x{_:hex}]{? <{_:hex}>?}",
    samples = { { "/bin/sh[+0x1f]", module = "/bin/sh" } },
  },
  {
    "function",
    "{name:word}{?+0x{_:hex}{?/0x{_:hex}?}?}{? [{_:word}]?}{? <{_:hex}>?}{? ({_:hex})?}",
    samples = {
      { "ext4_sync_fs+0x1c/0x90 [ext4] <ffffffffc0101000>", name = "ext4_sync_fs" },
      { "schedule (ffffffff81a01500)", name = "schedule" },
    },
  },
}

local ENTRY = {
  "ts",
  "cpu",
  "tid",
  "pid",
  "losses",
  "name = if rule ~= 'stack' then name "
    .. "elseif contains(raw, '<user stack trace>') then 'user_stack' else 'kernel_stack' end",
  "buffer = match(comm, '^([^%s:]+): ')", -- trace-cmd names it, if it reads several
  "context = match(flags, '^..+([hHsSzZ])')",
}

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param rows lutra.Table # every line, in the file's order
---@return lutra.RecordedStacks
return function(trace, kernel, rows)
  local numbered = rows:over("cpu", "losses = count(rule == 'lost')"):over({}, "entry = count(ts)")
  local entries = call_stacks.with_owners(numbered:where("ts"):select(ENTRY))
  local frames = numbered
    :where("rule == 'frame'")
    :select("entry", "payload")
    :per("payload", function(texts)
      return texts:match("payload", FRAME):select("name", "module")
    end)
  local kinds = entries:select "kind = if name == 'user_stack' then 'user' else 'kernel' end"
  return call_stacks.of_entries(
    trace,
    kernel,
    entries,
    frames:beside(kinds:drop("raw"):pick(frames, "entry"))
  )
end
