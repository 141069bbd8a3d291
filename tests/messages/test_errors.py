import pickle

from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option, as_flag


def test_an_error_from_another_process_can_still_name_arguments_or_flags():
    error = pickle.loads(pickle.dumps(InputError("Give ", Option("date_order", "dmy"), ".")))
    assert (str(error), error.text(as_flag)) == ("Give date_order='dmy'.", "Give --date-order dmy.")
