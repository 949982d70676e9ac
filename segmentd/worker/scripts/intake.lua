-- Accepting work. A refusal is {reason, the figure that caused it}.

local RESERVED_SECONDS = 3600

local function crowding()
  if not given.lane then return end
  local waiting = call('LLEN', queue(given.lane))
  if waiting >= given.max_waiting then return {'queue', waiting} end
  if given.batched and total('backlog') + given.batched > given.max_backlog then
    return {'backlog', total('backlog')}
  end
end

local function open_batch(batch, added)
  call('HINCRBY', TOTALS, 'backlog', added)
  feed(batch)
  close_if_done(batch)
end

-- Before any blob is written: count it, and see that it goes if no record comes to name it.
function operations.reserve()
  local refusal, stored = crowding(), total('stored')
  if refusal then return refusal end
  if stored + given.bytes > given.max_bytes then return {'store', stored} end
  call('ZADD', EXPIRIES, now + RESERVED_SECONDS, given.path)
  account(given.blobs)
  return {'ok', 0}
end

-- The record, its Idempotency-Key, its listing and its place in the queue, all or none.
function operations.admit()
  local path, id = given.path, given.path:match('[^/]+$')
  if call('EXISTS', P .. path) == 1 then return {'ok', 0} end -- The first reply was lost.
  if claimant(given.claim) then return {'claimed', 0} end
  local refusal = crowding()
  if refusal then return refusal end
  if (tonumber(call('ZSCORE', EXPIRIES, path)) or 0) < now then return {'late', 0} end

  call('HSET', P .. path, unpack(ARGV, 3))
  if given.claim then call('SET', P .. 'claims/' .. given.claim, path) end
  if given.listed then
    call('ZADD', listing(path, given.owner), clock[1] .. string.format('%06d', clock[2]), id)
  end
  if given.expires_at then
    call('ZADD', EXPIRIES, given.expires_at, path)
    return {'ok', 0}
  end
  call('ZREM', EXPIRIES, path)
  if not given.batched then return {'ok', enqueue(id, given.lane, 'RPUSH')} end
  open_batch(id, call('ZCARD', of_batch(id, 'pending')))
  return {'ok', 0}
end

function operations.retry()
  local path, added = 'batches/' .. given.id, 0
  if not is_live(path) then return {'ok', 0} end
  local refusal = crowding()
  if refusal then return refusal end
  if total('stored') > given.max_bytes then return {'store', total('stored')} end
  local items = call('ZRANGE', of_batch(given.id, 'items'), 0, -1, 'WITHSCORES')
  for i = 1, #items, 2 do
    local job = load_job(items[i])
    if (job.status == 'failed' or job.status == 'canceled') and not read(job.path, 'refused') then
      set_status(job, 'queued', 'attempts', 0, 'outcome', '{}')
      call('ZADD', of_batch(given.id, 'pending'), items[i + 1], job.id)
      call('DEL', P .. 'ended/' .. job.id)
      added = added + 1
    end
  end
  if added > 0 then
    call('HSET', P .. path, 'expires_at', 'null', 'was_canceled', 'false')
    call('ZREM', EXPIRIES, path)
    call('DEL', P .. 'ended/' .. given.id)
    open_batch(given.id, added)
  end
  return {'ok', added}
end
