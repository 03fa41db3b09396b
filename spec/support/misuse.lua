-- Calls every public function with seeded, mostly wrong arguments. Files go to the working folder, and
-- so does a list of the errors that Lua raised inside the library, which tell a user nothing.
local api = require "lutra.base.api"
local lutra = require "lutra"

local trace = lutra.open(...)
local objects = {
  t = trace.sched,
  trace = trace,
  source = lutra.source_of "a 1\nb 2\n",
  rule = lutra.rule "{name} {n:int}",
  builder = lutra.builder { "n:int", "name:text" },
  template = lutra.template "{ts}",
  fields = lutra.fields { "n" },
}
local closed = io.tmpfile()
closed:close()

-- stylua: ignore
local values = {
  false, true, 0, 1, -1, 3, 1.5, 0 / 0, math.maxinteger, math.mininteger, "", "\0", "ts", "end_state", "csv", "{",
  "ts > 0", "count()", {}, { "ts" }, { 1 }, { {} }, { "n:int" }, { by = "tid", open = "ts", close = "dur" }, error,
  { at = "ts" }, { ts = "dur" }, { from = "+1ms", where = "dur" }, "sched",
  tostring, closed, io.tmpfile(), coroutine.create(print), trace.sched:head(0), lutra.fields { "n:int" },
  objects.t, objects.trace, objects.source, objects.rule, objects.builder, objects.template,
}

local function any()
  return values[math.random(#values + 2)]
end

local titles, functions = {}, {}
for f, title in pairs(api.titles) do
  titles[#titles + 1], functions[title] = title ~= "lutra.run" and title or nil, f -- it starts programs
end
table.sort(titles)

math.randomseed(1)
local raised, unexplained = 0, {}
for _, title in ipairs(titles) do
  local object = objects[title:match "^(%a+):"]
  for trial = 1, 80 do
    local arguments = { trial > 8 and object or any(), any(), any(), any() }
    local ok, problem = pcall(functions[title], table.unpack(arguments, 1, trial % 4 + 1))
    raised = raised + (ok and 0 or 1)
    local place = not ok and tostring(problem):match "^%[lutra[%w._]*%]:%d+: [^\n]*"
    if place and not unexplained[title .. place:match "^%S+"] then
      unexplained[#unexplained + 1], unexplained[title .. place:match "^%S+"] =
        title .. ": " .. place, true
    end
  end
end
lutra.save("unexplained", table.concat(unexplained, "\n"))
lutra.save("raised", tostring(raised))
