"""Logins, tokens and links, as people and programs use them."""

import re

from django.test import Client
from django.urls import reverse
from rest_framework.test import APIClient

from shm_portal.agencies.models import User
from tests.support.fixtures import PASSWORD


def member(agency, username, role, **fields):
    return User.objects.create_user(username, password=PASSWORD, agency=agency, role=role, **fields)


def logged_in(user):
    client = Client()
    client.force_login(user)
    return client


def logs_in(client, username, password):
    client.logout()
    client.post(reverse("login"), {"username": username, "password": password})
    return "_auth_user_id" in client.session


def bearing(secret):
    return APIClient(headers={"Authorization": f"Bearer {secret}"})


def link_in(text):
    return re.search(r"https?://[^\s<]+/(join|reset)/[^\s<]+", text)[0]
