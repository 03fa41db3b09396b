-- The kernel's events that it does not print as key=value, each with the alternatives of a rule for its
-- payload. To add one:
--   lutra new override formats/common/tracepoints
local REQUEST = "{dev:word} {rwbs:word} {?{bytes:bytes} ?}({cmd}) {sector:uint} + {nr_sector:int} "
  .. "{?{ioprio:[%w,]} ?}"

local ISSUE = { REQUEST .. "[{comm}]" }
local SOFTIRQ = { "vec={vec:int} [action={action}]" }
local WORK = { "work struct {work:[%w]}{?: function {func:rest}?}" }
local PAGE =
  { "dev {dev:word} ino {ino:word} {?page={page:word} ?}pfn={pfn:uint} ofs={ofs:int}{? {_:rest}?}" }

return {
  block_rq_insert = ISSUE,
  block_rq_issue = ISSUE,
  block_rq_complete = { REQUEST .. "[{error:int}]" },
  block_rq_requeue = { REQUEST .. "[{error:int}]" },
  block_bio_remap = {
    "{dev:word} {?{rwbs:[%u]} ?}{sector:uint} + {nr_sector:int} <- ({old_dev}) {old_sector:uint}",
  },
  clock_set_rate = { "{name} state={state:int} cpu_id={cpu_id:int}" },
  mm_filemap_add_to_page_cache = PAGE,
  mm_filemap_delete_from_page_cache = PAGE,
  softirq_entry = SOFTIRQ,
  softirq_exit = SOFTIRQ,
  softirq_raise = SOFTIRQ,
  sys_enter = { "NR {id:int} ({args})" },
  sys_exit = { "NR {id:int} = {ret:int}" },
  task_newtask = {
    "pid={pid:int} comm={comm} clone_flags={clone_flags:hex} oom_score_adj={oom_score_adj:int}",
  },
  workqueue_activate_work = WORK,
  workqueue_execute_end = WORK,
  workqueue_execute_start = WORK,
}
