-- A sample of each format, and made-up traces that are hard to draw.
local host = require "spec.support.host"

local samples = {}

samples.TIMED = {
  "demo.ftrace",
  "ascend/two_streams",
  "pocl/basic.txt",
  "pocl/pocl_text.log",
  "utrace/overlap.csv",
  "chrome/page.json",
  "chrome/rank0.json",
  "nsys/train.sqlite",
  "paje/full.paje",
}
samples.ALL = { "simgrid/exchange/list.txt", table.unpack(samples.TIMED) }

-- Names of functions, each with how a flame graph shows it.
samples.HOSTILE_FRAMES = {
  { "bell\a\27[31m", shown = "bell\\x07\\x1b[31m" },
  { "bad\xff\xed\xa0\x80", shown = "bad\\xff\\xed\\xa0\\x80" },
  { "line\u{2028}break", shown = "line\\xe2\\x80\\xa8break" },
  { "no\u{ffff}", shown = "no\u{fffd}" },
  { ("é"):rep(10000), shown = ("é"):rep(249) .. "…" .. ("é"):rep(250) },
}
for _, name in ipairs {
  "</script><script>alert(1)</script>",
  "<!--<script>",
  "\"'><img src=x onerror=alert(1)>",
  "]]></title></svg>&amp",
  "%s{name}$&\\",
} do
  table.insert(samples.HOSTILE_FRAMES, { name, shown = name })
end

-- ftrace text with a slice of each name, one after the other, on a thread of the same name.
function samples.named(names)
  local lines = {}
  for index, name in ipairs(names) do
    local head = ("%s-%d (7) [000] ..... %d."):format(name:sub(1, 15), index, index)
    lines[index] = ("%s1: tracing_mark_write: B|7|%s\n%s%d: tracing_mark_write: E|7\n"):format(
      head,
      name,
      head,
      index % 8 + 2
    )
  end
  return host.file(table.concat(lines))
end

-- ftrace text whose async slices share one name, and overlap at random.
function samples.overlapping(count, longest)
  local events, lines = {}, {}
  math.randomseed(count)
  for id = 1, count do
    local start = math.random(1000)
    table.move(
      { { start, "S", id }, { start + math.random(0, longest), "F", id } },
      1,
      2,
      #events + 1,
      events
    )
  end
  table.sort(events, function(a, b)
    return a[1] < b[1] or a[1] == b[1] and a[2] > b[2]
  end)
  for index, event in ipairs(events) do
    lines[index] = ("app-7 (7) [000] ..... 1700000000.%09d: tracing_mark_write: %s|7|fetch|%d\n"):format(
      table.unpack(event)
    )
  end
  return host.file(table.concat(lines))
end

return samples
