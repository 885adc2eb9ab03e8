from pydynnn._binding.c_row cimport *

cdef extern from "Python.h":
    const void *PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    int PyUnicode_KIND(object text)
    bint PyUnicode_IS_ASCII(object text)
    str PyUnicode_FromObject(object text)  # an exact str, whatever a subclass's __str__ says

# What a model needs of a text besides its hash, as bits.
cdef enum:
    WORDS = 1
    SHARED_INDICATOR = 2

# By first character, a bit for each length that a keyword such as "true" or "null" has.
cdef uint16_t[256] keyword_lengths


cdef inline bint may_be_keyword(uint8_t first, size_t length) noexcept:
    return length < 16 and keyword_lengths[first] >> length & 1


cdef inline uint64_t hash_text(text) noexcept:
    return dn_hash_text(PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text), PyUnicode_KIND(text))


cdef inline bint set_plain_word(dn_cell *cell, text) noexcept:
    """Take a str if it is one ASCII word that spells no other value. Most are, and need no more."""
    cdef const uint8_t *letters = <const uint8_t *>PyUnicode_DATA(text)
    cdef size_t length = PyUnicode_GET_LENGTH(text)
    if not PyUnicode_IS_ASCII(text) or letters[0] <= b"9" or may_be_keyword(letters[0], length):
        return False
    if not dn_is_one_word(letters, length):
        return False
    cell.kind, cell.value = DN_CELL_TEXT, dn_hash_text(letters, length, 1)
    cell.flags |= DN_CELL_FROM_STR
    return True


cdef inline void set_number(dn_cell *cell, double number) noexcept nogil:
    cell.number = number
    cell.kind = DN_CELL_NUMBER if number == number else DN_CELL_MISSING


cdef inline void set_whole(dn_cell *cell, int64_t number) noexcept nogil:
    cell.number, cell.kind = <double>number, DN_CELL_NUMBER
    if not -DN_EXACT_IN_FLOAT < cell.number < DN_EXACT_IN_FLOAT:
        cell.value = dn_hash_decimal(number)
        cell.flags |= DN_CELL_SPELLED | DN_CELL_ID


cdef void set_time(dn_cell *cell, double seconds, double offset) noexcept nogil
cdef object set_text(dn_cell *cell, text, int text_parts, dn_record_buffer *buffer)
cdef bint set_scalar(dn_cell *cell, value, int text_parts, dn_record_buffer *buffer) except -1
cdef object refuse_value(name, value)
cdef dn_time as_time(time) except *
cpdef double as_target(y) except? -1
