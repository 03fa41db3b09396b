-- The manual's recipes: where each reaches, and what the likely mistakes in it do.
local data = require "spec.support.data"
local host = require "spec.support.host"

-- Each recipe by its title: the `path` and `code` of its first file, and all its `files`.
local RECIPES = {}
local PAGE = host.read(host.root .. "/docs/extending/overrides.md")
for title, section in PAGE:gsub("\n## ", "\0"):gmatch "\0([^\n]*)([^\0]*)" do
  for code in section:gmatch "```lua\n(.-)```" do
    local path = "own/" .. code:match "^%-%- (%S+)"
    RECIPES[title] = RECIPES[title] or { path = path, code = code, files = {} }
    RECIPES[title].files[path] = code
  end
end

local POCL = "A PoCL tracepoint, status or phase name"

local function marked(time, text)
  return ("pool-1-11 (10) [000] .... 1.%03d: tracing_mark_write: B|10|H:%s\n"):format(time, text)
end

local function hwts(kind, ticks)
  return ("<BBI2I2I2I8I4I2"):pack(kind | kind << 4, 0, 0x6bd3, 0, 5, ticks, 3, 77) .. ("\0"):rep(42)
end

local function svm(time, status)
  local line =
    "[1.00%d000000] h pocl_trace:svm_memcpy: { cpu_id = 0 }, { event_id = 0x1, evt_status = %s }\n"
  return line:format(time, status)
end

local function logged(time, status)
  return ("%d | EV ID 1 | DEV 1 | CQ 1 | svm_memcpy | %s | \n"):format(time * 1000000, status)
end

local POCL_CHECKS = {
  ['sql t "select name, category, dur from slices" --format csv'] = "\nsvm_memcpy,on device,4000000\n",
  ["pocl t -o -"] = '"name": "on device".*"ph": "b".*"name": "on device".*"ph": "e"',
  ["pocl-commands t"] = "submitted +on device\n",
  ["export t -o -"] = '"dur":4000,"name":"svm_memcpy","cat":"on device"',
  ["report t -o -"] = "<button>on device</button>",
}

-- For each recipe: inputs; commands and what each prints; and mistakes, each a change to the recipe and its message.
-- A mistake is tried with `report`, unless the case `asks` another command.
-- stylua: ignore
local CASES = {
  {
    recipe = "An Ascend record type or field",
    files = { ["t/ts_track.data.0.slice_0"] = ("<BBI2I4I8I8"):pack(1, 21, 24, 0, 500, 4096),
              ["t/hwts.data.0.slice_0"] = hwts(0, 100) .. hwts(1, 300),
              ["t/info.json.0"] = '{"DeviceInfo":[{"hwts_frequency":100}]}' },
    checks = {
      ['sql t "select copied, (select max(lane) from hwts) from ts_track" --format csv'] = "\n4096,77\n",
      ["ascend t --task 5 -o -"] = "copied\n[- ]*\n[^\n]* 4096\n.* lane\n[- ]*\n[^\n]* 77\n",
      ["export t -o -"] = '"ts":4,"name":"ts_track type 21"',
      ["report t -o -"] = "Added records.*lane.*copied",
    },
    mistakes = {
      { '"u32"', '"u23"', "ts_track: the type of 'copied': no type 'u23'; did you mean 'u32'" },
      { "at = 16", "offset = 16", "no option 'offset'" },
      { "at = 16", "at = 160", "past the end of every such record" },
      { "at = 20", "at = 200", "past the end of a record of 64 bytes" },
      { "%[21%]", '["21"]', "ts_track.cases: the key '21': it must be an integer" },
      { "%.cases%[21%]", "[21]", "entry 21 follows a gap" },
      { "ts_track%.cases", "hwts.cases", "every record has one" },
      { '"lane"', '"core"', "there is a column 'core' already" },
      { "return types", "", "it returns nothing" },
    },
  },
  {
    recipe = POCL,
    files = { t = svm(1, 3) .. svm(2, 2) .. svm(3, 1) .. svm(7, -5) },
    checks = POCL_CHECKS,
    mistakes = {
      { '"command"', '"comand"', 'svm_memcpy"%]: no kind \'comand\'; did you mean \'command\'' },
      { "pocl_trace:svm", "svm", "it must have its provider" },
      { '"complete"', '"completed"', "no phase 'completed'; did you mean 'complete'" },
      { "%[%-5%]", '["-5"]', "a number must have no quotes" },
      { "names%.running", "statuses.command[1]", "no phase 'on device'.*set it in `names`" },
      { "names%.running", "names.runing", "did you mean 'running'" },
      { "phases%.names%.running = ", "phases.name = ", "no key 'name'; did you mean 'names'" },
    },
  },
  {
    recipe = POCL,
    files = { t = svm(1, "0x3") .. svm(2, "0x2") .. svm(3, "0x1") .. svm(7, "0xFFFFFFFB") },
    checks = POCL_CHECKS,
    mistakes = {},
  },
  {
    recipe = POCL,
    files = { t = logged(1, "queued") .. logged(2, "submitted") .. logged(3, "running") .. logged(7, "-5") },
    checks = POCL_CHECKS,
    mistakes = { { '"complete"', '"done"', "no phase 'done'" } },
  },
  {
    recipe = "A GPU driver or range",
    files = { t = "frame,batch,time_ns,event,\n0,0,1000,acme_go_shade,\n0,0,3500,acme_done_shade,\n"
      .. "0,0,4000,intel_begin_video_decode,\n0,0,5000,intel_end_video_decode,\n" },
    checks = {
      ['sql t "select name, own from work" --format csv'] = "\nshade,2500\nvideo_decode,1000\n",
      ["intel-measure t"] = ",shade,.*,2%.500\n.*,video_decode,",
      ["export t -o -"] = '"dur":2.5,"name":"shade"',
      ["report t -o -"] = "busy</dt><dd>3%.500 us",
    },
    mistakes = {
      { "work = {", "works = {", "acme: no key 'works'; did you mean 'work'" },
      { '{ "shade%.%*" }', '"shade"', "acme.work: it must be a table" },
      { 'closes = "acme_done_", ', "", "it needs `closes`" },
      { '"video_decode"', '"intel_begin_video_decode"', "write 'video_decode'" },
      { '"shade%.%*"', '"shade["', "is not a Lua pattern" },
    },
  },
  {
    recipe = "An FFRT marker or worker name",
    files = { t = marked(1, "FFRTload|7") .. marked(4, "Finished|7")
      .. "pool-1-11 (10) [000] .... 1.005: sched_switch: pool-1:11 [120] S ==> idle:0 [120]\n" },
    checks = {
      ['sql t "select state, run_dur from tasks" --format csv'] = "\ndone,3000000\n",
      ["ffrt t -o out"] = "1 task, 1 done; 1 worker",
      ["export t -o -"] = '"dur":3000,"name":"load","cat":"lutra.task"',
      ["report t -o -"] = "tasks done</dt><dd>1<.*FFRT workers</dt><dd>1<",
    },
    mistakes = {
      { '"done"', '"dne"', "no step 'dne'; did you mean 'done'" },
      { '"B"', '"b"', "no letter 'b'" },
      { "{gid:int}", "{id:int}", "for {id}, write one of" },
      { "{gid:int}", "{gid}", "for {gid}, write one of" },
      { "{gid:int}", "{_}", "it needs the task's number" },
      { '"B"', '"F"', "leave out the number at the end" },
      { "table%.insert%(ffrt%.markers, (.-)%)", "ffrt.markers = { %1 }", "no marker has a {label}" },
      { "pool%%%-", "pool%%", "is not a Lua pattern" },
      { "table%.insert%(ffrt%.workers, (.-)%)", "ffrt.worker = { %1 }", "did you mean 'workers'" },
    },
  },
  {
    recipe = "A column of the FFRT report",
    files = { t = marked(1, "P 7") .. marked(4, "FFRTload|7") .. marked(5, "x")
      .. "pool-1-11 (10) [000] .... 1.006: sched_switch: pool-1:11 [120] S ==> idle:0 [120]\n" },
    checks = {
      ['sql t "select wait from tasks" --format csv'] = "\n3000000\n",
      ["ffrt t -o out; cat out/task_info.csv"] = ",wait%(us%)\r\n.*,3000\r\n",
      ["export t -o t.db; sqlite3 t.db 'select wait from tasks'"] = "^3000000\n",
      ["report t -o -"] = "<button>max wait</button>",
    },
    mistakes = {
      { "submit", "sumbit", "no column 'sumbit'; did you mean 'submit'" },
      { "wait = ", "", "needs a name" },
      { "wait = ", "start = ", "the name 'start' is taken" },
    },
  },
  {
    recipe = "A kernel's own name for an event or field",
    files = { t = "app-7 [000] .... 1.5: vendor_wakeup: target=9 target_cpu=0\n" },
    checks = { ['sql t "select tid, waker from wakeups" --format csv'] = "\n9,7\n" },
    mistakes = { { "fields%.wakeup%.woken", "fields.wakeup", "wakeup" } },
  },
  {
    recipe = "A kernel event's payload",
    files = { t = "idle-0 [000] .... 1.1: sched_switch: idle/0 R -> ffrtwk/7\n"
      .. "ffrtwk-7 (7) [000] .... 1.2: disk_read: sector=88 bytes=4096\n"
      .. "ffrtwk-7 (7) [000] .... 1.3: tracing_mark_write: B|7|H:P 1\n"
      .. "ffrtwk-7 (7) [000] .... 1.4: sched_switch: ffrtwk/7 S -> idle/0\n" },
    checks = {
      ['sql t "select sector, size, dur from disk_read, sched" --format csv'] = "\n88,4096,300000000\n",
      ["ffrt t -o out"] = "Busiest thread: ffrtwk%-7, 300000 us",
      ["export t -o -"] = '"dur":300000,"name":"ffrtwk".*"name":"disk_read","cat":"lutra.mark"',
      ["report t -o -"] = "disk_read events</dt><dd>1<",
    },
    mistakes = {
      { "{next_comm}", "{next_name}", "a switch has no field next_name" },
      { "/{next_tid:id}", "", "needs the field {next_tid:id}" },
      { "{sector:int}", "{sector:integr}", "no field type 'integr'" },
      { "{sector:int}", "{pid:int}", "has a column 'pid' of its own" },
      { "events%.disk_read", "events.sched_swich", "did you mean 'sched_switch'" },
      { "events%.disk_read", 'events["block:disk_read"]', "with no subsystem" },
      { '{ ("sector.-") }', "%1", "disk_read: it must be a table" },
    },
  },
  {
    recipe = "A section of the HTML report",
    files = { t = host.read(require("spec.support.samples").named { "a", "a" }) },
    checks = { ["report t -o -"] = "<h2>Steadiness</h2>.-vary.-<td>a</td><td[^>]*>70%.711 ms" },
    mistakes = {
      { '"slices" }', '"slice" }', "no table in any format 'slice'; did you mean 'slices'" },
      { "needs", "need", "no key 'need'; did you mean 'needs'" },
      { "rows = ", "row = ", "did you mean 'rows'" },
      { "return trace", "trace", "the section 'Steadiness' must return a lutra table" },
      { 'bars = "spread"', 'bars = "spred"', "has no column 'spred'" },
      { 'bars = "spread"', 'bars = "name"', "needs numbers for its bars" },
    },
  },
  {
    recipe = "The fields of an event",
    files = { t = "app-7 [000] .... 1.5: fan_speed: fan 2 at 1800 rpm\n" },
    checks = { ["events t fan_speed --where 'rpm > 1000' --format csv"] = ",fan,rpm\n.*,2,1800\n" },
    asks = "events t fan_speed",
    mistakes = {
      { "{rpm:int}", "{rpm:integr}", "no field type 'integr'" },
      { '{ ("fan.-") }', "%1", "fan_speed: it must be a table" },
    },
  },
  {
    recipe = "A Perfetto kernel event",
    files = { t = "\n\17\n\15\8\0\18\11\8\232\7\16\7\194\178\4\2\8\42" },
    checks = { ["events t fan_level --format csv"] = ",level\n.*,42\n" },
    mistakes = {
      { "level:u", "level:uint", "write a name and fields" },
      { "%[9000%]", '["9000"]', "it must be an integer" },
    },
  },
  {
    recipe = "The name of a frame",
    files = { t = host.read(require("spec.support.samples").named { "CommitFrame" }) },
    checks = { ["frames t --each --format csv"] = ",CommitFrame," },
    asks = "frames t",
    mistakes = { { "Frame%$", "Frame[", "is not a Lua pattern" } },
  },
  {
    recipe = "A pair of LTTng tracepoints",
    files = { t = '[1.001000000] h demo:begin: { cpu_id = 0 }, { vtid = 7 }, { id = 1, name = "load" }\n'
      .. "[1.003000000] h demo:end: { cpu_id = 0 }, { vtid = 7 }, { id = 1 }\n" },
    checks = { ['sql t "select name, category, dur from slices" --format csv'] = "\nload,job,2000000\n" },
    mistakes = {
      { "begins", "begin", "no key 'begin'; did you mean 'begins'" },
      { 'ends = "demo:end", ', "", "it needs `ends`" },
    },
  },
  {
    recipe = "A program that writes Chrome's JSON",
    files = { t = '[{"ph":"X","cat":"acme_kernel","name":"dma_in","pid":0,"tid":1,"ts":10,"dur":5},\n'
      .. '{"ph":"X","cat":"acme_kernel","name":"conv","pid":0,"tid":1,"ts":20,"dur":30},\n'
      .. '{"ph":"X","cat":"kernel","name":"my_sync","pid":0,"tid":2,"ts":50,"dur":1}]\n' },
    checks = {
      ['sql t "select name, role from slices" --format csv'] = "\ndma_in,copy\nconv,compute\nmy_sync,communication\n",
      ["top t --kernels"] = "conv +1 +30%.000 us",
    },
    mistakes = {
      { '"copy"', '"cpy"', "no role 'cpy'; did you mean 'copy'" },
      { "starts%(name", "starts(nme", "no column 'nme'; did you mean 'name'" },
      { "sign = ", "signs = ", "no key 'signs'; did you mean 'sign'" },
    },
  },
  {
    recipe = "An Ascend ratio",
    files = { ["t/hwts.data.0.slice_0"] = hwts(0, 100) .. hwts(1, 300),
              ["t/info.json.0"] = '{"DeviceInfo":[{"hwts_frequency":100}]}' },
    checks = {},
    asks = "ascend-ops t",
    mistakes = { { "stall_ratio", "stall ratio", "its name, which is one word" } },
  },
  {
    recipe = "A finding",
    files = { t = host.read(require("spec.support.samples").named { "contention" }) },
    checks = { ["summary t"] = "^%* Waits for a lock: 1%.", ["report t -o -"] = "Waits for a lock: 1%." },
    mistakes = { { "needs", "need", "no key 'need'; did you mean 'needs'" } },
  },
}

local function run(case, code, command)
  local recipe, files = RECIPES[case.recipe], {}
  for _, given in ipairs { recipe.files, case.files } do
    for name, bytes in pairs(given) do
      files[name] = bytes
    end
  end
  files[recipe.path] = code
  return host.with_files(files, "lutra --strict " .. command)
end

it("the manual's recipes are all tried here, and each has at most ten lines", function()
  local tried = {}
  for _, case in ipairs(CASES) do
    tried[case.recipe] = true
  end
  for title, recipe in pairs(RECIPES) do
    assert.is_true(tried[title], title)
    assert.is_true(select(2, recipe.code:gsub("\n", "")) <= 10)
  end
end)

for _, case in ipairs(CASES) do
  local recipe = RECIPES[case.recipe]
  describe("the recipe for " .. recipe.path, function()
    for command, printed in pairs(case.checks) do
      it("reaches " .. command, function()
        local result = run(case, recipe.code, command)
        assert.same({ 0, "" }, { result.status, result.err })
        assert.matches(printed, result.out)
      end)
    end

    for _, mistake in ipairs(case.mistakes) do
      it("is refused with: " .. mistake[3], function()
        local code, changes = recipe.code:gsub(mistake[1], mistake[2], 1)
        local result = run(case, code, case.asks or "report t -o page")
        assert.same({ 1, 1 }, { changes, result.status })
        assert.matches(mistake[3], result.err)
        assert.matches(recipe.path:match "own/(.*)%.lua", result.err, 1, true)
      end)
    end
  end)
end

it("a recipe under a misspelt name is named", function()
  local files = { ["own/formats/pocl/phase.lua"] = RECIPES[POCL].code, t = svm(1, 3) }
  assert.matches(
    "phase.lua has no effect: .* must be called formats/pocl/phases.lua",
    host.with_files(files, "lutra table t events").err
  )
  assert.equal(
    "override",
    data.parse_csv(
      host.with_files(
        { [RECIPES[POCL].path] = RECIPES[POCL].code },
        "lutra list --format csv | tail -1"
      ).out
    )[1][1]
  )
end)
