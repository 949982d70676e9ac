-- A job's way through its lane. RQ moves its id from the queue to the `taken` list, where it stays
-- under a lease until the job ends. `active` names every id that belongs in one of the two.

local LEASES, LEASE_SECONDS = P .. 'leases', 6
local BATCH_WINDOW = 2 -- How many of a batch's jobs wait in the queue. Each start feeds another.

local function queue(lane) return 'rq:queue:' .. lane end
local function taken(lane) return queue(lane) .. ':intermediate' end
local function active(lane) return P .. 'active/' .. lane end
local function of_batch(id, part) return P .. 'batches/' .. id .. '/' .. part end

local function load_job(id)
  local job = {id = id, path = 'jobs/' .. id}
  job.status, job.lane, job.batch, job.holder =
    read(job.path, 'status', 'lane', 'batch_id', 'holder')
  job.is_active = job.status == 'queued' or job.status == 'running'
  job.is_held = job.status == 'running' and job.holder == given.holder
  return job
end

local function enqueue(id, lane, push)
  local data = '["segmentd.worker.warm.run_job",null,["' .. id .. '"],{}]'
  call('HSET', 'rq:job:' .. id, 'data', data, 'origin', lane, 'status', 'queued')
  call('SADD', active(lane), id)
  return call(push, queue(lane), id) - 1
end

local function withdraw(id, lane)
  if call('LREM', taken(lane), 1, id) == 0 then call('LREM', queue(lane), 1, id) end
  call('SREM', active(lane), id)
  call('ZREM', LEASES, id)
  call('DEL', 'rq:job:' .. id)
end

local function set_status(job, status, ...)
  call('HSET', P .. job.path, 'status', '"' .. status .. '"', ...)
  if job.batch then
    call('HINCRBY', P .. 'batches/' .. job.batch, job.status, -1)
    call('HINCRBY', P .. 'batches/' .. job.batch, status, 1)
  end
end

local function feed(batch)
  for _ = call('SCARD', of_batch(batch, 'fed')) + 1, BATCH_WINDOW do
    local id = call('ZPOPMAX', of_batch(batch, 'pending'))[1]
    if not id then return end
    call('HINCRBY', TOTALS, 'backlog', -1)
    call('SADD', of_batch(batch, 'fed'), id)
    enqueue(id, 'bulk', 'RPUSH')
  end
end

local function close_if_done(batch)
  local queued, running = read('batches/' .. batch, 'queued', 'running')
  if queued == 0 and running == 0 then
    start_expiry('batches/' .. batch)
    announce_end(batch)
  end
end

local function leave_window(job)
  if job.batch and call('SREM', of_batch(job.batch, 'fed'), job.id) == 1 then feed(job.batch) end
end

local function conclude(job, status, ...)
  set_status(job, status, ...)
  if job.batch and job.status == 'queued'
    and call('ZREM', of_batch(job.batch, 'pending'), job.id) == 1 then
    call('HINCRBY', TOTALS, 'backlog', -1)
  else
    withdraw(job.id, job.lane)
    leave_window(job)
    announce_end(job.id)
  end
  if job.batch then close_if_done(job.batch) else start_expiry(job.path) end
end

local function cancel(id)
  local job = load_job(id)
  if not job.is_active then return end
  conclude(job, 'canceled')
  call('HINCRBY', METRICS, 'canceled', 1)
end

local function requeue(job)
  withdraw(job.id, job.lane)
  set_status(job, 'queued')
  enqueue(job.id, job.lane, 'LPUSH')
end

-- For each config of a batch, {measure: [sum, count]}, so that a summary reads no job.
local function tally(job)
  local key, index = of_batch(job.batch, 'tallies'), read(job.path, 'config_index')
  local sums = cjson.decode(call('HGET', key, index) or '{}')
  for name, value in pairs(given.measures) do
    local old = sums[name] or {0, 0}
    sums[name] = {old[1] + value, old[2] + 1}
  end
  call('HSET', key, index, cjson.encode(sums))
end

function operations.start()
  local job = load_job(given.id)
  if job.status == 'queued' and call('LPOS', taken(job.lane), job.id) then
    set_status(job, 'running', 'holder', cjson.encode(given.holder))
    call('HINCRBY', P .. job.path, 'attempts', 1)
    call('ZADD', LEASES, now + LEASE_SECONDS, job.id)
    leave_window(job)
  elseif not job.is_held then -- It is held if this call repeats one whose reply was lost.
    return {}
  end
  return call('HGETALL', P .. job.path)
end

function operations.renew()
  if not load_job(given.id).is_held then return false end
  call('ZADD', LEASES, now + LEASE_SECONDS, given.id)
  return true
end

function operations.put_back()
  local job = load_job(given.id)
  if job.is_held then
    if given.blameless then
      call('HINCRBY', P .. job.path, 'attempts', -1)
    else
      call('HINCRBY', METRICS, 'reruns', 1)
    end
    requeue(job)
  elseif job.status == 'queued' and call('LPOS', taken(job.lane), job.id) then
    requeue(job)
  end
end

function operations.account()
  account_late(given.blobs)
end

function operations.finish()
  account_late(given.blobs)
  local job = load_job(given.id)
  if not job.is_active then return false end
  if job.batch and given.status == 'succeeded' then tally(job) end
  conclude(job, given.status, 'outcome', given.outcome)
  for name, amount in pairs(given.metrics) do call('HINCRBYFLOAT', METRICS, name, amount) end
  return true
end

function operations.cancel()
  if not given.if_queued or load_job(given.id).status == 'queued' then cancel(given.id) end
end

function operations.positions()
  local places = {}
  for i, id in ipairs(given.ids) do
    local job = load_job(id)
    local rank = job.batch and call('ZREVRANK', of_batch(job.batch, 'pending'), id)
    places[i] = rank and rank + call('LLEN', queue(job.lane))
      or job.lane and call('LPOS', queue(job.lane), id) or 0
  end
  return places
end

-- Ids that were removed from RQ's lists by other hands get a lease, and so come back.
local function adopt_strays(lane)
  local lists = {queue(lane), taken(lane)}
  if call('SCARD', active(lane)) <= call('LLEN', lists[1]) + call('LLEN', lists[2]) then return end
  local listed = {}
  for _, list in ipairs(lists) do
    for _, id in ipairs(call('LRANGE', list, 0, -1)) do listed[id] = true end
  end
  for _, id in ipairs(call('SMEMBERS', active(lane))) do
    if not listed[id] then call('LPUSH', taken(lane), id) end
  end
end

-- Queue again each job whose lease has run out, and return their ids.
function operations.recover()
  local silence, recovered = now - total('recovered_at'), {}
  if math.abs(silence) < 0.5 then return recovered end
  call('HSET', TOTALS, 'recovered_at', now)
  for _, lane in ipairs(given.lanes) do
    adopt_strays(lane)
    local ids = call('LRANGE', taken(lane), 0, -1)
    for i = #ids, 1, -1 do
      local lease = tonumber(call('ZSCORE', LEASES, ids[i]))
      -- After a silence, Redis itself may have been away, and no worker could renew.
      if not lease or silence > LEASE_SECONDS / 2 then
        call('ZADD', LEASES, 'GT', now + LEASE_SECONDS * 2 / 3, ids[i])
      elseif lease < now then
        local job = load_job(ids[i])
        if job.is_active then
          requeue(job)
          call('HINCRBY', METRICS, 'reruns', 1)
          recovered[#recovered + 1] = job.id
        else
          withdraw(job.id, lane)
          if not job.status then call('ZADD', EXPIRIES, now, job.path) end
        end
      end
    end
  end
  return recovered
end
