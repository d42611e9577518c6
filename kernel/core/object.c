// SPDX-License-Identifier: GPL-2.0
/*
 * Objects that users name by id. Creation reserves all that can fail, and the caller
 * publishes or discards. A holder's table owns the first reference; the id table owns none.
 */
#include <linux/random.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "core/object.h"
#include "core/space.h"
#include "report/counters.h"
#include "report/event.h"

static struct rhashtable objects_by_id;

/* Ids are random already, and no user chooses one. */
static __always_inline u32 hash_id(const void *id, u32 length, u32 seed)
{
	return *(const s64 *)id;
}

static int compare_id(struct rhashtable_compare_arg *wanted, const void *object)
{
	return *(const s64 *)wanted->key != ((const struct xpmem_object *)object)->id;
}

static const struct rhashtable_params id_table_layout = {
	.hashfn = hash_id,
	.obj_cmpfn = compare_id,
	.key_len = sizeof(s64),
	.key_offset = offsetof(struct xpmem_object, id),
	.head_offset = offsetof(struct xpmem_object, by_id),
	.automatic_shrinking = true,
};

static int assign_id(struct xpmem_object *object)
{
	int error;

	do {
		object->id = get_random_u64() >> 1;
		error = object->id ? rhashtable_lookup_insert_fast(&objects_by_id, &object->by_id,
								   id_table_layout) : -EEXIST;
	} while (error == -EEXIST);
	/* EBUSY also means that the table could not grow. */
	return error ? -ENOMEM : 0;
}

static int take_slot(struct xpmem_object *object, struct xpmem_space *holder)
{
	const struct xpmem_object_type *type = object->type;
	int error;

	if (!xpmem_count_within(&holder->process, type->level, 1, READ_ONCE(*type->limit))) {
		xpmem_report_denial(&holder->process, NULL, type->limit_reason, false);
		return -ENOSPC;
	}
	error = xa_alloc(&holder->objects, &object->slot, object, xa_limit_32b, GFP_KERNEL_ACCOUNT);
	if (error)
		xpmem_count(&holder->process, type->level, -1);
	else
		object->holder = xpmem_space_get(holder);
	return error;
}

/* Returns a zeroed, unpublished object of @size bytes that has its id, or an error. Allocates. */
void *xpmem_object_create(const struct xpmem_object_type *type, size_t size,
			  struct xpmem_space *holder)
{
	struct xpmem_object *object = kzalloc(size, GFP_KERNEL_ACCOUNT);
	int error;

	if (!object)
		return ERR_PTR(-ENOMEM);
	object->type = type;
	refcount_set(&object->references, 1);
	error = assign_id(object);
	if (!error && holder) {
		error = take_slot(object, holder);
		if (error)
			rhashtable_remove_fast(&objects_by_id, &object->by_id, id_table_layout);
	}
	if (error) {
		kfree_rcu(object, rcu);
		return ERR_PTR(error);
	}
	return object;
}

/* Needs no lock. From here another thread may retire it, so the creator must not touch it. */
void xpmem_object_publish(struct xpmem_object *object)
{
	/* Pairs with xpmem_object_is_published(). */
	smp_store_release(&object->published, true);
}

/* Needs no lock. The last reference destroys the object, which may sleep. */
void xpmem_object_put(struct xpmem_object *object)
{
	if (!refcount_dec_and_test(&object->references))
		return;
	rhashtable_remove_fast(&objects_by_id, &object->by_id, id_table_layout);
	if (object->type->destroy)
		object->type->destroy(object);
	if (object->holder)
		xpmem_space_put(object->holder);
	kfree_rcu(object, rcu);
}

/* Drops the holder's reference on an object that lookups do not find. Needs no lock. */
void xpmem_object_discard(struct xpmem_object *object)
{
	xa_erase(&object->holder->objects, object->slot);
	xpmem_count(&object->holder->process, object->type->level, -1);
	xpmem_object_put(object);
}

/* Takes the object from its holder. Of racing callers, one gets true. Needs no lock. */
bool xpmem_object_retire(struct xpmem_object *object)
{
	if (!xchg(&object->published, false))
		return false;
	xpmem_object_discard(object);
	return true;
}

/* For the holder's teardown, when no thread can add an object. May sleep. */
void xpmem_objects_retire_all(struct xpmem_space *holder)
{
	struct xpmem_object *object;
	unsigned long slot;

	xa_for_each(&holder->objects, slot, object) {
		if (object->type->orphan)
			object->type->orphan(object);
		xpmem_object_retire(object);
		cond_resched();
	}
}

static __always_inline bool try_get(struct xpmem_object *object)
{
	return xpmem_object_is_published(object) && refcount_inc_not_zero(&object->references);
}

static __always_inline void *find(const struct xpmem_object_type *type, s64 id)
{
	struct xpmem_object *object;

	if (id <= 0)
		return ERR_PTR(-EINVAL);
	rcu_read_lock();
	object = rhashtable_lookup(&objects_by_id, &id, id_table_layout);
	if (!object || object->type != type || !try_get(object))
		object = ERR_PTR(-ENOENT);
	rcu_read_unlock();
	return object;
}

/* Returns a reference on the published object of that type and id, or an error. Takes no lock. */
void *xpmem_object_find(const struct xpmem_object_type *type, s64 id)
{
	return find(type, id);
}

/* As xpmem_object_find(), for an object that the caller's address space must hold. */
void *xpmem_object_find_own(const struct xpmem_object_type *type, s64 id)
{
	struct xpmem_object *object = find(type, id);

	if (IS_ERR(object) || object->holder->mm == current->mm)
		return object;
	xpmem_object_put(object);
	return ERR_PTR(-EACCES);
}

/* Returns a reference on the first object from @slot on, or NULL. Sets @slot. Needs no lock. */
struct xpmem_object *xpmem_object_get_next(struct xpmem_space *holder, unsigned long *slot)
{
	struct xpmem_object *object;

	rcu_read_lock();
	while ((object = xa_find(&holder->objects, slot, U32_MAX, XA_PRESENT)) && !try_get(object))
		++*slot;
	rcu_read_unlock();
	return object;
}

/* For the load. Returns 0 or -ENOMEM. */
int xpmem_objects_init(void)
{
	return rhashtable_init(&objects_by_id, &id_table_layout);
}

/* For the unload, after the last space has been freed. */
void xpmem_objects_exit(void)
{
	rhashtable_destroy(&objects_by_id);
}
