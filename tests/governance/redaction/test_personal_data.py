import pytest

from governance.redaction import Redactor


def assert_masks(sentence, value, placeholder):
    assert Redactor().text(sentence.format(value)) == sentence.format(placeholder)


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("Charge {} today", "4111111111111111"),
        ("Charge {}.", "5555-5555-5555-4444"),
        ("Charge {}", "3782 822463 10005"),
        ("I placed the order. {} is the one", "4111111111111111"),
        ("Since 2024 {} 123 12/26", "4111 1111 1111 1111"),
        ("7,{},12", "4111111111111111"),
        ("Paid the invoice: {}", "4111 1111 1111 1111"),
        ("My card is {}", "501800000009"),
        ("Mistyped card number: {}", "4111 1111 1111 1112"),
        ("卡号{}已停用", "4111111111111111"),
        ("卡号{}", "４１１１　１１１１　１１１１　１１１１"),
        ("Charge {}", "4111\u00a01111\u202f1111\u00a01111"),
        ("\u200bCharge {} now", "41111111\u200b11111111"),
        ("Charge {}", "٤١١١١١١١١١١١١١١١"),
        ("Mi tarjeta es {}, gracias", "4111 1111 1111 1111"),
    ],
)
def test_cards_are_masked(sentence, value):
    assert_masks(sentence, value, "«CARD»")


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("Wire it to {}.", "DE89370400440532013000"),
        ("Wire it to {} now", "DE89 3704 0044 0532 0130 00"),
        ("Use {} from now on", "BE68 5390 0754 7034"),
        ("wire it to {}", "gb82west12345698765432"),
        ("Use {}", "FR14 2004 1010 0505 0001 3M02 606"),
        ("Mistyped IBAN: {} from Ana", "BE00 5390 0754 7034"),
    ],
)
def test_ibans_are_masked(sentence, value):
    assert_masks(sentence, value, "«IBAN»")


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("Filed under {}.", "123-45-6789"),
        ("Employee ID: {}", "123-45-6789"),
        ("SSN {}", "123456789"),
        ("Her social security number is {} I think", "123 45 6789"),
        ("NI {}", "AB 12 34 56 C"),
        ("Soy Ana, {}", "12345678Z"),
        ("Soy Ana, {}", "X1234567L"),
        ("Sono {}", "RSSMRA85T10A562S"),
        ("Olen {}", "131052-308T"),
        ("Sou {}", "529.982.247-25"),
        ("我是{}。", "11010519491231002X"),
        ("NHS number {}", "943 476 5919"),
        ("name,ssn\nAna,{}", "123456789"),
        ("Aadhaar: {}", "2345 6789 0124"),
        ("Passport no. {} expires soon", "C01X00T47"),
        ("My driver's license is {}", "D1234567"),
    ],
)
def test_national_ids_are_masked(sentence, value):
    assert_masks(sentence, value, "«ID»")


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("Try {}.", "+14155550100"),
        ("Try {} 3 times", "+1 415 555 0100"),
        ("Try {}", "+44 (0)20 7946 0958"),
        ("Try {}", "(+34) 612 345 678"),
        ("Try {} today", "+1-415-555-0100 ext. 12"),
        ("Try {}", "(415) 555-0100"),
        ("Try {}", "415.555.0100x204"),
        ("Try {}", "1-800-555-0100"),
        ("Try {}", "415 555 2671"),
        ("Try {}", "020 7946 0958"),
        ("Try {}", "06.12.34.56.78"),
        ("Try {}", "0044 20 7946 0958"),
        ("Try {}", "415\u2011555\u20110100"),
        ("2024-01-05 {} 10:30", "415-555-0100"),
        ("Phone:\n{}", "555 0100"),
        ("Tel.{}", "5550100"),
        ("Caller ID: {}", "415-555-0100"),
        ("For orders: {}", "(415) 555-0100"),
        ("Call me at {}", "4155550100"),
        ("Reach Ana on {}", "07700900123"),
        ("{} (mobile)", "612 345 678"),
        ("Ana left a message, try {}", "555-0100"),
        ("Try {}", "+34 612 345 678"),
        ("Name: Ana; Phone 1: {}", "5550100123"),
        ("Phone (work): {}", "5550100123"),
        ("Name,Phone 1,Since\nAna,{},20240105", "5550100123"),
        ('Name;Phone 1 - Value\n"Ruiz; Ana";"{}"', "5550100123"),
        ("|Name |Mobile |\n|- |- |\n|Ana |{} |", "612 345 678"),
        ("Mi teléfono es {}", "612345678"),
        ("手机号是{}。", "13812345678"),
    ],
)
def test_phone_numbers_are_masked(sentence, value):
    assert_masks(sentence, value, "«PHONE»")


def test_one_label_covers_a_list_of_phone_numbers():
    assert Redactor().text("Phones: 5550100, 5550101 or 5550102") == (
        "Phones: «PHONE», «PHONE» or «PHONE»"
    )


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("Write to {}.", "ops@example.com"),
        ("Write to {}", "ops@corp.internal"),
        ("Ana <{}>", "ana.o'neil+work@mail.example.co.uk"),
        ("to='{}'", "ops@example.com"),
        ("邮箱是{}请联系", "ops@example.com"),
        ("邮箱是{}", "12345678@163.com"),
        ("Escribe a {}", "josé.muñoz@compañía.es"),
        ("Write to {}", "ops＠example．com"),
        ("https://example.com/reset?user={}&step=2", "ops%40example.com"),
        ("mailto:{}", "ops@example.com"),
        ("Send the ssh key to {}", "ana@example.com"),
        ("ssh-keygen -t ed25519 -C {}", "ana@example.com"),
        ("git config user.email {}", "ana@example.com"),
        ("Commits by {}", "12+ana@users.noreply.example.com"),
        ("{}: please review", "ops@example.com"),
    ],
)
def test_email_addresses_are_masked(sentence, value):
    assert_masks(sentence, value, "«EMAIL»")


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("Blocked {}.", "203.0.113.7"),
        ("http://{}:8080/health", "198.51.100.5"),
        ("ssh root@{}", "198.51.100.5"),
        ("Allow {}/32", "198.51.100.0"),
        ("inet {}/24", "198.51.100.5"),
        ("Release to {} tonight", "198.51.100.5"),
        ("She logged in from {}", "5.9.12.4"),
        ("Seen at {}:443", "5.9.12.4"),
        ("地址是{}。", "203.0.113.7"),
        ("Blocked {}.", "2001:db8:85a3:0:0:8a2e:370:7334"),
        ("http://[{}]:8080", "2001:db8::1"),
        ("addr:{}", "2001:db8::1"),
        ("Peer {}", "::ffff:203.0.113.7"),
    ],
)
def test_ip_addresses_are_masked(sentence, value):
    assert_masks(sentence, value, "«IP»")
