/* Loops from columns to columns. Each checks its indexes, and raises IndexError. */
#include "module.h"

typedef struct {
    const int64_t *at;
    size_t length;
} Column;

static Column column_in(const Py_buffer *buffer) { return (Column){buffer->buf, length_of(buffer)}; }

static PyObject *new_column(size_t length, int64_t **values)
{
    PyObject *column = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(length * sizeof(int64_t)));
    *values = column ? (int64_t *)PyBytes_AsString(column) : NULL;
    return column;
}

static PyObject *out_of_range(PyObject *unfinished)
{
    Py_XDECREF(unfinished);
    return PyErr_Format(PyExc_IndexError, "index out of range");
}

static PyObject *after_releasing(PyObject *result, Py_buffer *buffers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        PyBuffer_Release(&buffers[i]);
    return result;
}

static PyObject *taken(Column values, Column indexes)
{
    int64_t *out;
    PyObject *result = new_column(indexes.length, &out);
    for (size_t i = 0; result && i < indexes.length; i++) {
        if ((uint64_t)indexes.at[i] >= values.length)
            return out_of_range(result);
        out[i] = values.at[indexes.at[i]];
    }
    return result;
}

PyObject *take(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer in[2];
    if (!PyArg_ParseTuple(args, "y*y*", &in[0], &in[1]))
        return NULL;
    return after_releasing(taken(column_in(&in[0]), column_in(&in[1])), in, 2);
}

static PyObject *placed(Column values, Column indexes, int64_t *target, size_t limit)
{
    if (values.length != indexes.length)
        return out_of_range(NULL);
    for (size_t i = 0; i < indexes.length; i++) {
        if ((uint64_t)indexes.at[i] >= limit)
            return out_of_range(NULL);
        target[indexes.at[i]] = values.at[i];
    }
    Py_RETURN_NONE;
}

PyObject *put(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer in[3];
    if (!PyArg_ParseTuple(args, "y*y*w*", &in[0], &in[1], &in[2]))
        return NULL;
    return after_releasing(placed(column_in(&in[0]), column_in(&in[1]), in[2].buf, length_of(&in[2])), in, 3);
}

static PyObject *newly_marked(Column values, char *marks, size_t limit)
{
    Buffer new = {0};
    PyObject *error = NULL;
    for (size_t i = 0; i < values.length && !error; i++) {
        int64_t value = values.at[i];
        if ((uint64_t)value >= limit)
            error = PyExc_IndexError;
        else if (!marks[value]) {
            marks[value] = true;
            error = append(&new, &value, sizeof value) ? NULL : PyExc_MemoryError;
        }
    }
    PyObject *result = error ? PyErr_Format(error, "cannot mark these values") : column_from(&new);
    free(new.data);
    return result;
}

PyObject *mark_new(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer in[2];
    if (!PyArg_ParseTuple(args, "y*w*", &in[0], &in[1]))
        return NULL;
    return after_releasing(newly_marked(column_in(&in[0]), in[1].buf, (size_t)in[1].len), in, 2);
}

enum { KEY_COLUMNS = 3 };

static uint64_t hash_of_row(const Column *columns, size_t row)
{
    uint64_t hash = 0;
    for (int i = 0; i < KEY_COLUMNS; i++)
        if (columns[i].length)
            hash = (hash + (uint64_t)columns[i].at[row]) * 0x9E3779B97F4A7C15u;
    return hash >> 32;
}

static bool are_equal_rows(const Column *columns, size_t row, size_t other)
{
    for (int i = 0; i < KEY_COLUMNS; i++)
        if (columns[i].length && columns[i].at[row] != columns[i].at[other])
            return false;
    return true;
}

/* The slots are a hash table of the first row of each kind, plus one. There are more of them than rows. */
static bool fill_numbers(const Column *columns, uint32_t *slots, size_t mask, int64_t *numbers, Buffer *first_rows)
{
    for (size_t row = 0; row < columns[0].length; row++) {
        size_t i = hash_of_row(columns, row) & mask;
        while (slots[i] && !are_equal_rows(columns, row, slots[i] - 1))
            i = (i + 1) & mask;
        if (slots[i]) {
            numbers[row] = numbers[slots[i] - 1];
            continue;
        }
        slots[i] = (uint32_t)row + 1;
        numbers[row] = (int64_t)(first_rows->size / sizeof(int64_t));
        if (!append(first_rows, &(int64_t){(int64_t)row}, sizeof(int64_t)))
            return false;
    }
    return true;
}

static PyObject *numbered(const Column *columns)
{
    size_t length = columns[0].length, slot_count = 2;
    for (int i = 0; i < KEY_COLUMNS; i++)
        if (length > INT32_MAX || (columns[i].length && columns[i].length != length))
            return out_of_range(NULL);
    while (slot_count < 2 * length)
        slot_count *= 2;

    int64_t *numbers;
    Buffer first_rows = {0};
    PyObject *number_column = new_column(length, &numbers), *result = NULL;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (number_column && slots && fill_numbers(columns, slots, slot_count - 1, numbers, &first_rows))
        result = Py_BuildValue("ON", number_column, column_from(&first_rows));
    else
        PyErr_NoMemory();
    Py_XDECREF(number_column);
    free(slots);
    free(first_rows.data);
    return result;
}

PyObject *number_rows(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer in[KEY_COLUMNS];
    if (!PyArg_ParseTuple(args, "y*y*y*", &in[0], &in[1], &in[2]))
        return NULL;
    Column columns[] = {column_in(&in[0]), column_in(&in[1]), column_in(&in[2])};
    return after_releasing(numbered(columns), in, KEY_COLUMNS);
}

PyObject *wide_integer(uint64_t carry, uint128 value)
{
    if (!carry && !(value >> 64))
        return PyLong_FromUnsignedLongLong((uint64_t)value);
    char digits[3 * 16 + 1];
    snprintf(digits, sizeof digits, "%llx%016llx%016llx", (unsigned long long)carry, (unsigned long long)(value >> 64),
             (unsigned long long)value);
    return PyLong_FromString(digits, NULL, 16);
}

typedef struct {
    uint128 sum;
    bool has_rows;
} Total;

static bool add_up(Column keys, Column times, Total *totals, size_t key_count)
{
    for (size_t row = 0; row < times.length;) {
        int64_t key = keys.length ? keys.at[row] : 0;
        if ((uint64_t)key >= key_count)
            return false;
        uint128 sum = 0; /* of a run with one key, which can stay in registers */
        for (; row < times.length && (!keys.length || keys.at[row] == key); row++)
            sum += (uint64_t)Py_MAX(times.at[row], 0);
        totals[key] = (Total){totals[key].sum + sum, true};
    }
    return true;
}

static PyObject *totalled(Column keys, Column times, Py_ssize_t key_count)
{
    if (key_count < 0 || (keys.length && keys.length != times.length))
        return out_of_range(NULL);
    Total *totals = calloc((size_t)key_count + 1, sizeof *totals);
    if (!totals)
        return PyErr_NoMemory();
    PyObject *list = add_up(keys, times, totals, (size_t)key_count) ? PyList_New(key_count) : out_of_range(NULL);
    for (Py_ssize_t key = 0; list && key < key_count; key++) {
        PyObject *total = totals[key].has_rows ? wide_integer(0, totals[key].sum) : Py_NewRef(Py_None);
        if (total)
            PyList_SetItem(list, key, total);
        else
            Py_CLEAR(list);
    }
    free(totals);
    return list;
}

PyObject *totals_by(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer in[2];
    Py_ssize_t key_count;
    if (!PyArg_ParseTuple(args, "y*y*n", &in[0], &in[1], &key_count))
        return NULL;
    return after_releasing(totalled(column_in(&in[0]), column_in(&in[1]), key_count), in, 2);
}

/* The limits mostly ascend too, so each search goes on from where the last one ended. */
static PyObject *counted(Column ascending, Column limits)
{
    int64_t *out;
    PyObject *result = new_column(limits.length, &out);
    size_t count = 0;
    for (size_t i = 0; result && i < limits.length; i++) {
        while (count < ascending.length && ascending.at[count] < limits.at[i])
            count++;
        while (count > 0 && ascending.at[count - 1] >= limits.at[i])
            count--;
        out[i] = (int64_t)count;
    }
    return result;
}

PyObject *counts_below(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer in[2];
    if (!PyArg_ParseTuple(args, "y*y*", &in[0], &in[1]))
        return NULL;
    return after_releasing(counted(column_in(&in[0]), column_in(&in[1])), in, 2);
}

static int64_t capped_sum(int64_t value, int64_t increase)
{
    int64_t sum;
    return __builtin_add_overflow(value, increase, &sum) ? INT64_MAX : sum;
}

static PyObject *summed(Column first, Column second)
{
    if (first.length != second.length)
        return out_of_range(NULL);
    int64_t *out;
    PyObject *result = new_column(first.length, &out);
    for (size_t i = 0; result && i < first.length; i++)
        out[i] = capped_sum(first.at[i], second.at[i]);
    return result;
}

PyObject *sums(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer in[2];
    if (!PyArg_ParseTuple(args, "y*y*", &in[0], &in[1]))
        return NULL;
    return after_releasing(summed(column_in(&in[0]), column_in(&in[1])), in, 2);
}

static PyObject *laid_end_to_end(Column times, int64_t start_ns)
{
    int64_t *out;
    PyObject *result = new_column(times.length, &out);
    for (size_t i = 0; result && i < times.length; i++) {
        out[i] = start_ns;
        start_ns = capped_sum(start_ns, Py_MAX(times.at[i], 0));
    }
    return result;
}

PyObject *starts_in_turn(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer times;
    long long first_ns;
    if (!PyArg_ParseTuple(args, "y*L", &times, &first_ns))
        return NULL;
    return after_releasing(laid_end_to_end(column_in(&times), first_ns), &times, 1);
}

typedef struct {
    Column rows, keys, values;
} Changes;

static bool fill_values(Column keys, int64_t *in_force, size_t key_count, Changes changes, int64_t *out)
{
    size_t change = 0;
    for (size_t row = 0; row < keys.length; row++) {
        for (; change < changes.rows.length && changes.rows.at[change] <= (int64_t)row; change++) {
            if ((uint64_t)changes.keys.at[change] >= key_count)
                return false;
            in_force[changes.keys.at[change]] = changes.values.at[change];
        }
        if ((uint64_t)keys.at[row] >= key_count)
            return false;
        out[row] = in_force[keys.at[row]];
    }
    return true;
}

static PyObject *in_force_at_each(Column keys, Column initial, Changes changes)
{
    if (changes.keys.length != changes.rows.length || changes.values.length != changes.rows.length)
        return out_of_range(NULL);
    int64_t *in_force, *out;
    PyObject *scratch = new_column(initial.length, &in_force);
    if (!scratch)
        return NULL;
    for (size_t key = 0; key < initial.length; key++)
        in_force[key] = initial.at[key];
    PyObject *result = new_column(keys.length, &out);
    if (result && !fill_values(keys, in_force, initial.length, changes, out))
        result = out_of_range(result);
    Py_DECREF(scratch);
    return result;
}

PyObject *values_in_force(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer in[5];
    if (!PyArg_ParseTuple(args, "y*y*y*y*y*", &in[0], &in[1], &in[2], &in[3], &in[4]))
        return NULL;
    Changes changes = {column_in(&in[2]), column_in(&in[3]), column_in(&in[4])};
    return after_releasing(in_force_at_each(column_in(&in[0]), column_in(&in[1]), changes), in, 5);
}
