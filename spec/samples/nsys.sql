-- Makes nsys/train.sqlite: two steps of 1 ms, each with a copy, a kernel and an all-reduce.
pragma page_size = 512;
create table META_DATA_EXPORT (name text, value text);
create table TARGET_INFO_SESSION_START_TIME (utcEpochNs integer);
create table StringIds (id integer primary key, value text);
create table PROCESSES (globalPid integer, pid integer, name text);
create table ThreadNames (nameId integer, globalTid integer);
create table CUPTI_ACTIVITY_KIND_RUNTIME (start integer, end integer, globalTid integer, correlationId integer, nameId integer);
create table CUPTI_ACTIVITY_KIND_KERNEL (start integer, end integer, deviceId integer, streamId integer,
  correlationId integer, globalPid integer, demangledName integer);
create table CUPTI_ACTIVITY_KIND_MEMCPY (start integer, end integer, deviceId integer, streamId integer,
  correlationId integer, globalPid integer, bytes integer, copyKind integer);
create table NVTX_EVENTS (start integer, end integer, eventType integer, text text, globalTid integer, textId integer,
  binaryData text);
create table OSRT_API (start integer, end integer, globalTid integer, nameId integer);
create table SCHED_EVENTS (start integer, cpu integer, isSchedIn integer, globalTid integer);

insert into META_DATA_EXPORT values ('EXPORT_PRODUCT_VERSION', '2025.5.1');
insert into TARGET_INFO_SESSION_START_TIME values (1767225600000000001);
insert into StringIds values (1, 'python3'), (2, 'cudaMemcpyAsync_v3020'), (3, 'cudaLaunchKernel_v7000'),
  (4, 'cuLaunchKernelEx'), (5, 'cudaDeviceSynchronize_v3020'), (6, 'void gemm<float>(float *, int)'),
  (7, 'ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)'), (8, 'ncclAllReduce'), (9, 'read');

create temp view steps (n, t, pid, tid) as
  select column1, column1 * 1000000, (1 << 48) + (100 << 24), (1 << 48) + (100 << 24) + 100 from (values (1), (2));
insert into PROCESSES select pid, 100, 'python3' from steps limit 1;
insert into ThreadNames select 1, tid from steps limit 1;

-- In each list, the first two columns are microseconds from the step's start.
insert into NVTX_EVENTS select t + 1000 * column1, t + 1000 * column2, 59, replace(column3, '@', n), tid, column4, null
  from steps, (values (0, 990, 'ProfilerStep#@', null), (0, 300, 'load_batch', null),
    (300, 340, 'aten::copy_, op_id = @1', null),
    (400, 440, 'aten::mm, seq = @, op_id = @2, sizes = [[64, 128], [128, 32]], input_op_ids = [(1,0)]', null),
    (450, 480, null, 8));
insert into CUPTI_ACTIVITY_KIND_RUNTIME select t + 1000 * column1, t + 1000 * column2, tid, 10 * n + column3, column3
  from steps, (values (310, 330, 2), (410, 420, 3), (460, 470, 4), (500, 950, 5));
insert into CUPTI_ACTIVITY_KIND_KERNEL select t + 1000 * column1, t + 1000 * column2, 0, 7, 10 * n + column3, pid, column4
  from steps, (values (430, 730, 3, 6), (740, 940, 4, 7));
insert into CUPTI_ACTIVITY_KIND_MEMCPY select t + 340000, t + 390000, 0, 7, 10 * n + 2, pid, 1048576, 1 from steps;
insert into OSRT_API select t + 20000, t + 280000, tid, 9 from steps;
insert into SCHED_EVENTS select t + 1000 * column1, 3, column2, tid from steps, (values (30, 0), (270, 1));
insert into SCHED_EVENTS select 3000000, 3, 0, tid from steps limit 1;
